# Raised only when a published symbol goes or changes its signature or meaning.
abi_version: 1

targets:
  sm_80: {ptx_version: 7.0, shared_bytes: 166912}
  sm_86: {ptx_version: 7.1, shared_bytes: 101376}
  sm_87: {ptx_version: 7.4, shared_bytes: 166912}
  sm_89: {ptx_version: 7.8, shared_bytes: 101376}
  sm_90: {ptx_version: 7.8, shared_bytes: 232448}
  sm_90a: {ptx_version: 8.0, shared_bytes: 232448}
  sm_100: {ptx_version: 8.6, shared_bytes: 232448}
  sm_100a: {ptx_version: 8.6, shared_bytes: 232448}
  sm_100f: {ptx_version: 8.8, shared_bytes: 232448}
  sm_103: {ptx_version: 8.8, shared_bytes: 232448}
  sm_103a: {ptx_version: 8.8, shared_bytes: 232448}
  sm_103f: {ptx_version: 8.8, shared_bytes: 232448}
  sm_110: {ptx_version: 9.0, shared_bytes: 232448}
  sm_110a: {ptx_version: 9.0, shared_bytes: 232448}
  sm_110f: {ptx_version: 9.0, shared_bytes: 232448}
  sm_120: {ptx_version: 8.7, shared_bytes: 101376}
  sm_120a: {ptx_version: 8.7, shared_bytes: 101376}
  sm_120f: {ptx_version: 8.8, shared_bytes: 101376}
  sm_121: {ptx_version: 8.8, shared_bytes: 101376}
  sm_121a: {ptx_version: 8.8, shared_bytes: 101376}

# Names for sets of targets. A set may use the ones above it.
sets:
  family_100: sm_100a sm_100f sm_103a sm_103f
  family_110: sm_110a sm_110f
  family_120: sm_120a sm_120f sm_121a
  blackwell_datacenter: family_100 family_110
  blackwell_specific: blackwell_datacenter family_120
  blackwell: blackwell_specific sm_100 sm_103 sm_110 sm_120 sm_121
  hopper: sm_90 sm_90a
  clusters: hopper blackwell
  all: sm_80 sm_86 sm_87 sm_89 clusters
