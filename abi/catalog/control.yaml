title: Registers and control
summary: Moving registers between warpgroups, sleeping and stopping.
functions:
  - name: setmaxnreg_${action}
    axes:
      action:
        - {name: inc, effect: "Raises each thread's register limit, waiting until other warps have freed enough"}
        - {name: dec, effect: Lowers each thread's register limit and frees the rest}
    params: imm(24..256/8) registers
    ptx: setmaxnreg.${action}.sync.aligned.u32 ${registers};
    effects: [convergent, memory]
    targets: sm_90a blackwell_specific
    ptx_version: 8.0
    contract: >
      ${action.effect}. The whole warpgroup calls it with one constant. The kernel needs launch bounds with a block
      count, or ptxas drops the instruction.

  - name: nanosleep
    params: u32 nanoseconds
    ptx: nanosleep.u32 $nanoseconds;
    effects: [volatile]
    targets: all
    contract: Suspends the thread for between zero and twice this time, and at most a millisecond.

  - name: trap
    ptx: trap;
    effects: [memory]
    targets: all
    contract: Ends the kernel with an error that the host sees.

  - name: exit
    ptx: exit;
    effects: [memory]
    targets: all
    contract: Ends this thread, as a return from the kernel does. Barriers over the whole block or cluster no longer count it.
