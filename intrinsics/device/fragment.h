#include "intrinsics/device/composite.h"

namespace tenon::detail {

// Each thread of a quad holds a run of neighbours along a row. Its next run is eight rows down, and
// the one after that is back up and a quad's width further on.
TENON_INLINE uint32_t FragmentRow(uint32_t thread, uint32_t i, uint32_t run) {
  return thread / 32 * 16 + thread % 32 / 4 + i / run % 2 * 8;
}

TENON_INLINE uint32_t FragmentColumn(uint32_t thread, uint32_t i, uint32_t run, uint32_t rows) {
  return i / (rows * run) * 4 * run + thread % 4 * run + i % run;
}

TENON_INLINE uint32_t ElementsPerRegister(uint32_t bits) {
  if (bits == 0 || bits > 64 || (bits & (bits - 1)) != 0) tenon_trap();
  return bits == 64 ? 1 : 32 / bits;
}

}  // namespace tenon::detail

TENON_COMPOSITE uint32_t tenon_fragment_accumulator_row(uint32_t thread, uint32_t i) {
  return tenon::detail::FragmentRow(thread, i, 2);
}

TENON_COMPOSITE uint32_t tenon_fragment_accumulator_column(uint32_t thread, uint32_t i) {
  return tenon::detail::FragmentColumn(thread, i, 2, 2);
}

TENON_COMPOSITE uint32_t tenon_fragment_a_row(uint32_t thread, uint32_t i, uint32_t bits) {
  return tenon::detail::FragmentRow(thread, i, tenon::detail::ElementsPerRegister(bits));
}

TENON_COMPOSITE uint32_t tenon_fragment_a_column(uint32_t thread, uint32_t i, uint32_t bits) {
  return tenon::detail::FragmentColumn(thread, i, tenon::detail::ElementsPerRegister(bits), 2);
}

// B is laid out as the transpose of an A with eight rows.
TENON_COMPOSITE uint32_t tenon_fragment_b_row(uint32_t thread, uint32_t i, uint32_t bits) {
  return tenon::detail::FragmentColumn(thread, i, tenon::detail::ElementsPerRegister(bits), 1);
}

TENON_COMPOSITE uint32_t tenon_fragment_b_column(uint32_t thread, uint32_t /*i*/,
                                                 uint32_t /*bits*/) {
  return thread % 32 / 4;
}
