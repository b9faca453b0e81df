title: Ids and sizes
summary: PTX's special registers, under their own names, and facts about the target.
functions:
  - name: ${register}_${axis}
    axes:
      register:
        - {name: tid, meaning: This thread's index in its block}
        - {name: ntid, meaning: The block's size in threads}
        - {name: ctaid, meaning: This block's index in the grid}
        - {name: nctaid, meaning: The grid's size in blocks}
      axis: [x, y, z]
    result: u32
    ptx: mov.u32 $result, %${register}.${axis};
    llvm: |
      %value = call i32 @llvm.nvvm.read.ptx.sreg.${register}.${axis}()
      ret i32 %value
    targets: all
    contract: ${register.meaning}, along ${axis}.

  - name: ${register}_${axis}
    axes:
      register:
        - {name: cluster_ctaid, meaning: This block's index in its cluster}
        - {name: cluster_nctaid, meaning: The cluster's size in blocks}
        - {name: clusterid, meaning: This cluster's index in the grid}
        - {name: nclusterid, meaning: The grid's size in clusters}
      axis: [x, y, z]
    result: u32
    ptx: mov.u32 $result, %${register}.${axis};
    targets: clusters
    ptx_version: 7.8
    contract: ${register.meaning}, along ${axis}. A launch without clusters has one block in each.

  - name: ${register}
    axes:
      register:
        - {name: cluster_ctarank, meaning: "This block's rank in its cluster, with x running fastest"}
        - {name: cluster_nctarank, meaning: The number of blocks in the cluster}
    result: u32
    ptx: mov.u32 $result, %${register};
    targets: clusters
    ptx_version: 7.8
    contract: ${register.meaning}.

  - name: laneid
    result: u32
    ptx: mov.u32 $result, %laneid;
    llvm: |
      %value = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
      ret i32 %value
    targets: all
    contract: This thread's index in its warp, 0 to 31.

  - name: dynamic_smem_size
    result: u32
    ptx: mov.u32 $result, %dynamic_smem_size;
    targets: all
    contract: The bytes of dynamic shared memory that the launch gave each block.

  - name: smid
    result: u32
    ptx: mov.u32 $result, %smid;
    effects: [volatile]
    targets: all
    contract: The multiprocessor that runs this thread now. It can change when the block is preempted.

  - name: ${timer}
    axes:
      timer:
        - {name: clock64, meaning: This multiprocessor's cycle counter}
        - {name: globaltimer, meaning: "A device-wide time in nanoseconds, which advances in coarse steps"}
    result: u64
    ptx: mov.u64 $result, %${timer};
    effects: [volatile]
    targets: all
    contract: ${timer.meaning}.

  - name: target_sm
    result: u32
    constant: sm
    targets: all
    contract: The number in the target's name, such as 90 for sm_90a. It is a constant after inlining.
