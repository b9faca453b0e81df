title: Votes, matches and integer reductions
summary: >
  Answers that a warp or a block works out together. A `mask` has a bit for each lane that takes part, and each of those lanes makes
  the same call with the same mask. A lane that has exited takes no part.
define:
  barrier_votes:
    - {name: popc, type: u32, ptx: u32, what: how many of them have a `predicate` that is not zero}
    - {name: and, type: bool, ptx: pred, what: whether every `predicate` is not zero}
    - {name: or, type: bool, ptx: pred, what: whether any `predicate` is not zero}
functions:
  - name: activemask
    result: u32
    ptx: activemask.b32 $result;
    effects: [convergent, volatile]
    targets: all
    contract: The lanes that happen to execute this call together. That may be the caller alone, even where no branch has parted them.

  - name: vote_sync_${mode}
    axes:
      mode:
        - {name: ballot, type: u32, ptx: b32, what: A bit for each lane whose `predicate` is not zero}
        - {name: all, type: bool, ptx: pred, what: Whether every lane's `predicate` is not zero}
        - {name: any, type: bool, ptx: pred, what: Whether any lane's `predicate` is not zero}
        - {name: uni, type: bool, ptx: pred, what: Whether all lanes' `predicate`s are zero or none is}
    params: u32 mask, bool predicate
    result: ${mode.type}
    ptx: vote.sync.${mode}.${mode.ptx} $result, $predicate, $mask;
    effects: [convergent]
    targets: all
    contract: ${mode.what}.

  - name: match_${mode}_sync_b${bits}
    axes:
      mode:
        - {name: any, what: The lanes whose `value` equals this one's}
        - {name: all, what: "The lanes that take part if all have the same `value`, and otherwise 0"}
      bits: [32, 64]
    params: u32 mask, u${bits} value
    result: u32
    ptx: match.${mode}.sync.b${bits} $result, $value, $mask;
    effects: [convergent]
    targets: all
    contract: ${mode.what}.

  - name: redux_sync_${operation}_${type}
    axes:
      operation: [add, min, max, and, or, xor]
      type: [{name: u32, register: u32}, {name: s32, register: i32}, {name: b32, register: u32}]
    where: (operation in 'and or xor') == (type == 'b32')
    params: u32 mask, ${type.register} value
    result: ${type.register}
    ptx: redux.sync.${operation}.${type} $result, $value, $mask;
    effects: [convergent]
    targets: all
    contract: Gives each lane the `${operation}` of all their values.

  - name: redux_sync_${operation}${_abs}${_nan}_f32
    axes:
      operation: [min, max]
      abs: ["", abs]
      nan: [{name: "", what: only if all are}, {name: nan, ptx: .NaN, what: if any is}]
    params: u32 mask, f32 value
    result: f32
    ptx: redux.sync.${operation}${.abs}${nan.ptx}.f32 $result, $value, $mask;
    effects: [convergent]
    targets: family_100
    ptx_version: 8.6
    contract: "Gives each lane the `${operation}` of all their ${abs == '' ? 'values' : 'magnitudes'}. It is a NaN ${nan.what}."

  - name: bar_red_${vote}
    axes: {vote: barrier_votes}
    params: u32 id, u32 threads, bool predicate
    result: ${vote.type}
    ptx: bar.red.${vote}.${vote.ptx} $result, $id, $threads, $predicate;
    effects: [convergent, memory]
    targets: all
    contract: >
      As `tenon_bar_sync`, and tells each thread ${vote.what}. No warp meets this phase of the barrier with any other call.

  - name: sync_threads_${vote}
    axes: {vote: barrier_votes}
    params: bool predicate
    result: ${vote.type}
    ptx: bar.red.${vote}.${vote.ptx} $result, 0, $predicate;
    effects: [convergent, memory]
    targets: all
    contract: As `tenon_sync_threads`, and tells each thread ${vote.what}.
