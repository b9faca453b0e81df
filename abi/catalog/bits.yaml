title: Bit operations
summary: Single instructions on bits and bytes that most languages have no operator for.
library: numeric
define:
  overflows:
    - {name: clamp, what: above 32 acts as 32}
    - {name: wrap, what: is taken modulo 32}
  signs: [{name: u, register: u}, {name: s, register: i}]
functions:
  - name: bfind${_form}_${sign}${bits}
    axes:
      form:
        - {name: "", what: The position of}
        - {name: shiftamt, what: The left shift that brings to the top}
      sign: signs
      bits: [32, 64]
    params: ${sign.register}${bits} a
    result: u32
    ptx: bfind${.form}.${sign}${bits} $result, $a;
    targets: all
    contract: "${form.what} the highest bit that ${sign == 's' ? 'differs from the sign' : 'is set'}, or 0xffffffff if there is none."

  - name: bmsk_${overflow}_b32
    axes: {overflow: overflows}
    params: u32 a, u32 b
    result: u32
    ptx: bmsk.${overflow}.b32 $result, $a, $b;
    targets: all
    ptx_version: 7.6
    contract: A run of `b` ones from bit `a`, cut off at bit 31. An operand ${overflow.what}.

  - name: prmt_b32${_mode}
    axes:
      mode:
        - {name: "", what: "The four low nibbles of `c` each choose a byte, or with 8 added, its sign in every bit"}
        - {name: f4e, what: "It takes four bytes forwards from byte `c % 4`"}
        - {name: b4e, what: "It takes four bytes backwards from byte `c % 4`, wrapping to byte 7"}
        - {name: rc8, what: "It repeats byte `c % 4`"}
        - {name: ecl, what: "Byte i is the later of bytes i and `c % 4`"}
        - {name: ecr, what: "Byte i is the earlier of bytes i and `c % 4`"}
        - {name: rc16, what: "It repeats half `c % 2` of `a`"}
    params: u32 a, u32 b, u32 c
    result: u32
    ptx: prmt.b32${.mode} $result, $a, $b, $c;
    targets: all
    contract: Picks four of the bytes 0 to 3 of `a` and 4 to 7 of `b`. ${mode.what}.

  - name: ${operation}_b${bits}
    axes:
      operation:
        - {name: popc, what: The number of ones in `a`}
        - {name: clz, what: The number of zeros above the highest one in `a`}
        - {name: brev, what: "`a` with its bits in reverse order"}
      bits: [32, 64]
    params: u${bits} a
    result: "u${operation == 'brev' ? bits : 32}"
    ptx: ${operation}.b${bits} $result, $a;
    targets: all
    contract: ${operation.what}.

  - name: bfe_${sign}32
    axes: {sign: signs}
    params: ${sign.register}32 a, u32 b, u32 c
    result: ${sign.register}32
    ptx: bfe.${sign}32 $result, $a, $b, $c;
    targets: all
    contract: "The `c` bits of `a` from bit `b`, extended with ${sign == 's' ? 'their sign' : 'zeros'}. Both are 0 to 255."

  - name: bfi_b32
    params: u32 a, u32 b, u32 c, u32 d
    result: u32
    ptx: bfi.b32 $result, $a, $b, $c, $d;
    targets: all
    contract: "`b` with its `d` bits from bit `c` replaced by the low bits of `a`. Both are 0 to 255."

  - name: shf_${direction}_${overflow}_b32
    axes:
      direction: [{name: l, what: high, way: left}, {name: r, what: low, way: right}]
      overflow: overflows
    params: u32 a, u32 b, u32 c
    result: u32
    ptx: shf.${direction}.${overflow}.b32 $result, $a, $b, $c;
    targets: all
    contract: The ${direction.what} half of `b << 32 | a` shifted ${direction.way} by `c`. A shift ${overflow.what}.

  - name: dp4a_${sign}32
    axes: {sign: signs}
    params: u32 a, u32 b, ${sign.register}32 c
    result: ${sign.register}32
    ptx: dp4a.${sign}32.${sign}32 $result, $a, $b, $c;
    targets: all
    contract: "`c` plus the dot product of the four ${sign == 's' ? 'signed' : 'unsigned'} bytes of `a` and of `b`."
