#include "intrinsics/device/tile_store.h"
#include "tenon/atomics.h"

namespace tenon::detail {

// `Register` is what the type's memory operations take.
template <uint32_t kElementBytes, typename Register, void (*kElement)(uint32_t, void*, Register),
          void (*kVector)(uint32_t, void*, const Register*)>
struct UpdateElements {
  uint32_t operation;

  static TENON_INLINE uint32_t PieceBytes(const TileLayout& layout, const MatrixWindow& window) {
    if (layout.element_bytes != kElementBytes || window.Misalignment() % kElementBytes != 0)
      TENON_TRAP(
          "the layout's elements have %u bytes and the base or pitch is %u past a multiple; the "
          "type has %u",
          layout.element_bytes, window.Misalignment() % kElementBytes, kElementBytes);
    return kElementBytes;
  }
  TENON_INLINE void Vector(void* to, const uint32_t (&vector)[4]) const {
    Register values[16 / sizeof(Register)];
    TENON_MEMCPY(values, vector, sizeof values);
    kVector(operation, to, values);
  }
  TENON_INLINE void Piece(void* to, tenon_shared_t from, uint32_t /*bytes*/) const {
    const uint64_t bits = kElementBytes == 8   ? tenon_ld_shared_u64(from)
                          : kElementBytes == 4 ? tenon_ld_shared_u32(from)
                                               : tenon_ld_shared_u16(from);
    Register value;
    TENON_MEMCPY(&value, &bits, sizeof value);
    kElement(operation, to, value);
  }
};

using UpdateI32 =
    UpdateElements<4, int32_t, tenon_memory_operation_i32, tenon_memory_operation_v4_i32>;
using UpdateU32 =
    UpdateElements<4, uint32_t, tenon_memory_operation_u32, tenon_memory_operation_v4_u32>;
using UpdateF32 =
    UpdateElements<4, float, tenon_memory_operation_f32, tenon_memory_operation_v4_f32>;
using UpdateF64 =
    UpdateElements<8, double, tenon_memory_operation_f64, tenon_memory_operation_v2_f64>;
using UpdateF16 =
    UpdateElements<2, uint32_t, tenon_memory_operation_f16, tenon_memory_operation_v8_f16>;
using UpdateBf16 =
    UpdateElements<2, uint32_t, tenon_memory_operation_bf16, tenon_memory_operation_v8_bf16>;

}  // namespace tenon::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define TENON_DEFINE_SCATTER_UPDATE(name, Update, Index)                                      \
  TENON_COMPOSITE void name(uint32_t operation, tenon_shared_t tile, uint64_t layout,         \
                            void* matrix, int64_t rows, int64_t columns, int64_t pitch_bytes, \
                            const Index* indices, int64_t index_count, int64_t column,        \
                            uint32_t thread, uint32_t threads) {                              \
    using namespace tenon::detail;                                                            \
    StoreTile(Walk(tile, layout, {matrix, rows, columns, pitch_bytes},                        \
                   IndexedRows<Index>{indices, index_count}, column, thread, threads),        \
              Update{operation});                                                             \
  }
#define TENON_DEFINE_UPDATES(Update, dense, scatter_i32, scatter_i64)                          \
  TENON_COMPOSITE void dense(uint32_t operation, tenon_shared_t tile, uint64_t layout,         \
                             void* matrix, int64_t rows, int64_t columns, int64_t pitch_bytes, \
                             int64_t row, int64_t column, uint32_t thread, uint32_t threads) { \
    using namespace tenon::detail;                                                             \
    StoreTile(Walk(tile, layout, {matrix, rows, columns, pitch_bytes}, DenseRows{row}, column, \
                   thread, threads),                                                           \
              Update{operation});                                                              \
  }                                                                                            \
  TENON_DEFINE_SCATTER_UPDATE(scatter_i32, Update, int32_t)                                    \
  TENON_DEFINE_SCATTER_UPDATE(scatter_i64, Update, int64_t)
// NOLINTEND(bugprone-macro-parentheses)

TENON_DEFINE_UPDATES(UpdateI32, tenon_update_tile_i32, tenon_update_tile_i32_scatter_i32,
                     tenon_update_tile_i32_scatter_i64)
TENON_DEFINE_UPDATES(UpdateU32, tenon_update_tile_u32, tenon_update_tile_u32_scatter_i32,
                     tenon_update_tile_u32_scatter_i64)
TENON_DEFINE_UPDATES(UpdateF32, tenon_update_tile_f32, tenon_update_tile_f32_scatter_i32,
                     tenon_update_tile_f32_scatter_i64)
TENON_DEFINE_UPDATES(UpdateF64, tenon_update_tile_f64, tenon_update_tile_f64_scatter_i32,
                     tenon_update_tile_f64_scatter_i64)
TENON_DEFINE_UPDATES(UpdateF16, tenon_update_tile_f16, tenon_update_tile_f16_scatter_i32,
                     tenon_update_tile_f16_scatter_i64)
TENON_DEFINE_UPDATES(UpdateBf16, tenon_update_tile_bf16, tenon_update_tile_bf16_scatter_i32,
                     tenon_update_tile_bf16_scatter_i64)

#undef TENON_DEFINE_UPDATES
#undef TENON_DEFINE_SCATTER_UPDATE
