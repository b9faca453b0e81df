title: Peer shared memory
summary: >
  Loads, stores and asynchronous writes in any block of the cluster, this one included. That block must have started, as a
  cluster barrier shows, and must not exit before the access completes. An asynchronous write counts its bytes on an mbarrier
  in the same block as its destination; that block expects the bytes, and waits with cluster scope before it reads them.
  The asynchronous writes are illegal instructions in a launch with no cluster attribute.
define:
  scalars:
    - {name: u8, register: u32, bytes: 1}
    - {name: u16, register: u32, bytes: 2}
    - {name: u32, register: u32, bytes: 4}
    - {name: u64, register: u64, bytes: 8}
    - {name: f32, register: f32, bytes: 4}
    - {name: f64, register: f64, bytes: 8}
functions:
  - name: ld_peer_${type}
    axes: {type: scalars}
    params: peer address
    result: ${type.register}
    ptx: ld.shared::cluster.${type} $result, [$address];
    effects: [memory]
    targets: clusters
    ptx_version: 7.8
    contract: Loads one value; a narrow one is extended with zeros. The address is aligned to ${type.bytes}.

  - name: ld_peer_v${count}_${type}
    axes: {count: [2, 4], type: scalars}
    where: type.bytes >= 4 && count * type.bytes <= 16
    params: out ${type}[${count}] values, peer address
    ptx: ld.shared::cluster.v${count}.${type} {$values}, [$address];
    effects: [memory]
    targets: clusters
    ptx_version: 7.8
    contract: Loads ${count} values in one access. The address is aligned to ${count * type.bytes}.

  - name: st_peer_${type}
    axes: {type: scalars}
    params: peer address, ${type.register} value
    ptx: st.shared::cluster.${type} [$address], $value;
    effects: [memory]
    targets: clusters
    ptx_version: 7.8
    predicated: true
    contract: Stores the low ${8 * type.bytes} bits of `value`. The address is aligned to ${type.bytes}.

  - name: st_peer_v${count}_${type}
    axes: {count: [2, 4], type: scalars}
    where: type.bytes >= 4 && count * type.bytes <= 16
    params: peer address, in ${type}[${count}] values
    ptx: st.shared::cluster.v${count}.${type} [$address], {$values};
    effects: [memory]
    targets: clusters
    ptx_version: 7.8
    contract: Stores ${count} values in one access. The address is aligned to ${count * type.bytes}.

  - name: st_async_${type}
    axes: {type: scalars}
    where: type.bytes >= 4
    params: peer address, ${type} value, peer mbarrier
    ptx: st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.${type} [$address], $value, [$mbarrier];
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: Starts storing one value, and completes ${type.bytes} bytes on `mbarrier`. The address is aligned to that size.

  - name: st_async_v${count}_${type}
    axes: {count: [2, 4], type: scalars}
    where: type.bytes >= 4 && count * type.bytes <= 16
    params: peer address, in ${type}[${count}] values, peer mbarrier
    ptx: st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v${count}.${type} [$address], {$values}, [$mbarrier];
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: Starts storing ${count} values, and completes ${count * type.bytes} bytes on `mbarrier`. The address is aligned to that size.

  - name: cp_async_bulk_shared_to_peer
    params: peer destination, shared source, u32 bytes, peer mbarrier
    ptx: cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [$destination], [$source], $bytes, [$mbarrier];
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: >
      Starts copying to another block, and completes `bytes` on `mbarrier`. The size and both addresses are multiples of 16. The threads
      that wrote `source` call `tenon_fence_proxy_async_shared` and then a barrier first. This block neither changes `source` nor
      exits until the receiver says that the copy has arrived.
