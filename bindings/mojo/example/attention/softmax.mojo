"""Softmax over rows whose scores arrive a block at a time.

A weight is 2^(score * scale - shift). The shift cancels when a row is divided by its total, so any
shift will do that keeps the weights in range, and bfloat16 has float32's range. This one starts
from one of the row's scores, and moves only when a block far exceeds it. So most blocks need no
maximum, and no rescaling of the output.

A row's largest weight is between 2^-32 and 2^32, which suits values of V from 2^-90 to 2^70.
"""

import tenon
from tenon import Accumulator, Operand

comptime WARP = 0xFFFFFFFF
comptime HEADROOM = 32
comptime LARGEST_SUM = Float32(1 << HEADROOM)
comptime LN_2 = 0.6931471805599453
comptime Rows = SIMD[DType.float32, 2]  # a value for each of this thread's two rows


struct Softmax[keys: Int, scale: Float32]:
    var weights: Operand[DType.bfloat16, Self.keys]  # of the latest block
    var shift: Rows
    var total: Rows  # of this thread's weights; four adjacent threads share a row

    @always_inline
    def __init__(out self, scores: Accumulator[Self.keys], thread: UInt32):
        """Takes each shift from the block's first column, which must not be masked."""
        self.weights = {}
        self.total = 0
        self.shift = 0
        comptime for row in range(2):
            var first = tenon.shfl_sync_idx_f32(WARP, scores.values[2 * row], thread % 32 // 4 * 4)
            self.shift[row] = first * Self.scale + HEADROOM

    @always_inline
    def add(mut self, scores: Accumulator[Self.keys], mut output: Accumulator):
        """Turns a block's scores into `weights`. `output` has the sums of the blocks before."""
        var sums = self._exponentiate(scores)
        if tenon.vote_sync_any(WARP, sums.reduce_add() > LARGEST_SUM):
            var shift = max(self.shift, Self._maximum(scores) * Self.scale + HEADROOM)
            var factors = Rows()
            comptime for row in range(2):
                factors[row] = tenon.ex2_approx_ftz_f32(self.shift[row] - shift[row])
            output.scale_rows(factors)
            self.total *= factors
            self.shift = shift
            sums = self._exponentiate(scores)
        self.total += sums

    @always_inline
    def finish(self, mut output: Accumulator) -> Rows:
        """Divides each row of the output by its total, and gives the rows' log-sum-exp."""
        var factors = Rows()
        var logarithms = Rows()
        comptime for row in range(2):
            var total = self.total[row]
            total += tenon.shfl_sync_bfly_f32(WARP, total, 1)
            total += tenon.shfl_sync_bfly_f32(WARP, total, 2)
            factors[row] = tenon.rcp_approx_ftz_f32(total)
            logarithms[row] = tenon.lg2_approx_ftz_f32(total)
        output.scale_rows(factors)
        return (self.shift + logarithms) * LN_2

    @always_inline
    def _exponentiate(mut self, scores: Accumulator[Self.keys]) -> Rows:
        var powers = scores
        var sums = Rows(-0.0)  # the compiler drops an addition to -0
        comptime for i in range(scores.count):
            comptime row = scores.half(i)
            var exponent = tenon.fma_rn_f32(scores.values[i], Self.scale, -self.shift[row])
            powers.values[i] = tenon.ex2_approx_ftz_f32(exponent)
            sums[row] += powers.values[i]
        self.weights = powers.to_operand[DType.bfloat16]()
        return sums

    @always_inline
    @staticmethod
    def _maximum(scores: Accumulator[Self.keys]) -> Rows:
        var top = Rows(scores.values[0], scores.values[2])
        comptime for i in range(scores.count):
            top[scores.half(i)] = tenon.max_f32(top[scores.half(i)], scores.values[i])
        comptime for row in range(2):
            top[row] = tenon.max_f32(top[row], tenon.shfl_sync_bfly_f32(WARP, top[row], 1))
            top[row] = tenon.max_f32(top[row], tenon.shfl_sync_bfly_f32(WARP, top[row], 2))
        return top
