# Raised only when a published symbol goes or changes its signature or meaning.
abi_version: 1

targets:
  sm_80: {ptx_version: 7.0, shared_bytes: 166912}
  sm_86: {ptx_version: 7.1, shared_bytes: 101376}
  sm_89: {ptx_version: 7.8, shared_bytes: 101376}
  sm_90: {ptx_version: 7.8, shared_bytes: 232448}
  sm_90a: {ptx_version: 8.0, shared_bytes: 232448}
  sm_100: {ptx_version: 8.6, shared_bytes: 232448}
  sm_100a: {ptx_version: 8.6, shared_bytes: 232448}
  sm_100f: {ptx_version: 8.8, shared_bytes: 232448}
  sm_103a: {ptx_version: 8.8, shared_bytes: 232448}
  sm_110a: {ptx_version: 9.0, shared_bytes: 232448}
  sm_120: {ptx_version: 8.7, shared_bytes: 101376}
  sm_120a: {ptx_version: 8.7, shared_bytes: 101376}
  sm_121a: {ptx_version: 8.8, shared_bytes: 101376}

# Names for sets of targets. A set may use the ones above it.
sets:
  blackwell_datacenter: sm_100a sm_100f sm_103a sm_110a
  blackwell_specific: blackwell_datacenter sm_120a sm_121a
  blackwell: blackwell_specific sm_100 sm_120
  hopper: sm_90 sm_90a
  clusters: hopper blackwell
  all: sm_80 sm_86 sm_89 clusters
