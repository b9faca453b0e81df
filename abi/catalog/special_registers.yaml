title: More special registers
summary: The special registers that the [ids and sizes](ids.md) leave out, under PTX's names.
functions:
  - name: lanemask_${relation}
    axes:
      relation:
        - {name: eq, what: this lane alone}
        - {name: lt, what: each lane below this one}
        - {name: le, what: this lane and each below it}
        - {name: gt, what: each lane above this one}
        - {name: ge, what: this lane and each above it}
    result: u32
    ptx: mov.u32 $result, %lanemask_${relation};
    targets: all
    contract: A bit for ${relation.what}.

  - name: ${register}
    axes:
      register:
        - {name: nwarpid, type: u32, what: A bound on `tenon_warpid`}
        - {name: nsmid, type: u32, what: "A bound on `tenon_smid`, which may exceed the number of multiprocessors"}
        - {name: total_smem_size, type: u32, what: "The block's static and dynamic shared bytes, rounded up to the unit of allocation"}
        - {name: aggr_smem_size, type: u32, targets: clusters, ptx_version: 8.1,
           what: "The block's static and dynamic shared bytes, and those that the driver keeps"}
        - {name: gridid, type: u64, what: A number that differs between the launches of one context}
        - {name: current_graph_exec, type: u64, ptx_version: 8.0, what: "The device graph that runs this kernel, or 0"}
    result: ${register.type}
    ptx: mov.${register.type} $result, %${register};
    targets: all
    contract: ${register.what}.

  - name: is_explicit_cluster
    result: bool
    ptx: mov.pred $result, %is_explicit_cluster;
    targets: clusters
    ptx_version: 7.8
    contract: Whether the launch or the kernel names a cluster size.

  - name: ${register}
    axes:
      register:
        - {name: warpid, what: "This warp's slot in its multiprocessor, which can change. It is not the warp's index in its block"}
        - {name: clock, what: The low half of `tenon_clock64`}
        - {name: clock_hi, what: The high half of `tenon_clock64`}
        - {name: globaltimer_lo, what: The low half of `tenon_globaltimer`}
        - {name: globaltimer_hi, what: The high half of `tenon_globaltimer`}
    result: u32
    ptx: mov.u32 $result, %${register};
    effects: [volatile]
    targets: all
    contract: ${register.what}.
