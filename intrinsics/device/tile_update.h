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

}  // namespace tenon::detail

#include "variants/tile_update.h"
