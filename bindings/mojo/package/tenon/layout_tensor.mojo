"""MAX has deprecated `LayoutTensor`. Naming it only here keeps its warnings to one."""

from layout import LayoutTensor

comptime AnyLayoutTensor = LayoutTensor
