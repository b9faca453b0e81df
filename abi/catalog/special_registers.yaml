title: More special registers
summary: The special registers that the [ids and sizes](ids.md) leave out, under PTX's names.
functions:
  - name: lanemask_${relation}
    axes:
      relation:
        - {name: eq, model: "1U << Ids().laneid", what: this lane alone}
        - {name: lt, model: "~(~0U << Ids().laneid)", what: each lane below this one}
        - {name: le, model: "~(~1U << Ids().laneid)", what: this lane and each below it}
        - {name: gt, model: "~1U << Ids().laneid", what: each lane above this one}
        - {name: ge, model: "~0U << Ids().laneid", what: this lane and each above it}
    result: u32
    ptx: mov.u32 $result, %lanemask_${relation};
    targets: all
    model: ${relation.model}
    contract: A bit for ${relation.what}.

  - name: ${register}
    axes:
      register:
        - {name: nwarpid, type: u32, model: kWarpSlots, what: A bound on `tenon_warpid`}
        - {name: nsmid, type: u32, model: ThisGrid().sm_count, what: "A bound on `tenon_smid`, which may exceed the number of multiprocessors"}
        - {name: total_smem_size, type: u32, model: AllocatedSharedBytes(), what: "The block's static and dynamic shared bytes, rounded up to the unit of allocation"}
        - {name: aggr_smem_size, type: u32, model: ThisGrid().shared_bytes + kDynamicSharedOffset, targets: clusters, ptx_version: 8.1,
           what: "The block's static and dynamic shared bytes, and those that the driver keeps"}
        - {name: gridid, type: u64, model: ThisGrid().id, what: A number that differs between the launches of one context}
        - {name: current_graph_exec, type: u64, model: 0, ptx_version: 8.0, what: "The device graph that runs this kernel, or 0"}
    result: ${register.type}
    ptx: mov.${register.type} $result, %${register};
    targets: all
    model: ${register.model}
    contract: ${register.what}.

  - name: is_explicit_cluster
    result: bool
    ptx: mov.pred $result, %is_explicit_cluster;
    targets: clusters
    ptx_version: 7.8
    model: ThisGrid().has_clusters
    contract: Whether the launch or the kernel names a cluster size.

  - name: ${register}
    axes:
      register:
        - {name: warpid, model: ThisThread().warp->index, what: "This warp's slot in its multiprocessor, which can change. It is not the warp's index in its block"}
        - {name: clock, model: Clock(), what: The low half of `tenon_clock64`}
        - {name: clock_hi, model: Clock() >> 32, what: The high half of `tenon_clock64`}
        - {name: globaltimer_lo, model: Clock(), what: The low half of `tenon_globaltimer`}
        - {name: globaltimer_hi, model: Clock() >> 32, what: The high half of `tenon_globaltimer`}
    result: u32
    ptx: mov.u32 $result, %${register};
    effects: [volatile]
    targets: all
    model: ${register.model}
    contract: ${register.what}.
