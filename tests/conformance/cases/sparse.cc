#include <bit>
#include <numeric>

#include "tests/conformance/matrix/elements.h"
#include "tests/conformance/matrix/sparsity.h"

namespace tenon::conform {

TENON_CASE(sparse, sparse_from_pruned,
           "(const void* a, const u32* b, void* d, u32 bits, u32 k). One warp compresses a pruned, "
           "row-major 16 x k A of tf32, f16, s8 or s4, and multiplies it by a column-major B.") {
  for (const char* name : {"tf32", "f16", "s8", "s4"}) {
    const ElementType& type = FindElementType(name);
    for (const uint32_t k : {256 / type.bits, 512 / type.bits}) {
      c.Note(name, " and k ", k);
      // Zeros among the kept elements leave some chunks with one unit, or none.
      const std::vector<int32_t> a =
          Sparsity(c, 16, k, type.bits).Expand(c.RandomVector<int32_t>(8 * k, -2, 2));
      const auto b = c.RandomVector<int32_t>(8 * k, type.least, type.most);
      std::vector<uint32_t> words = Pack(type, a);
      for (uint32_t i = 0; i < a.size() && type.bits == 32; ++i) words[i] *= a[i] != 0 ? 1 : 0;
      const auto d = c.Output<uint32_t>(16 * 8);
      c.Launch({.grid = {1}, .block = {32}}, c.Input(words), c.Input(Pack(type, b)), d, type.bits,
               k);
      c.Expect(d, Tabulate<uint32_t>(d.size(), [&](size_t i) {
                 const int32_t sum =
                     std::inner_product(&a[i / 8 * k], &a[i / 8 * k] + k, &b[i % 8 * k], 0);
                 return type.bits < 16 ? sum : std::bit_cast<int32_t>(static_cast<float>(sum));
               }));
    }
  }
}

TENON_CASE(sparse, sparse_metadata, "(u32* out, u32 kept). Writes tenon_sparse_metadata(kept).") {
  const auto out = c.Output<uint32_t>(1);
  for (const auto& [kept, metadata] :
       {std::pair{0x00CA9653U, 0x44EDC984U}, {0x84218421U, 0xC844C844U}}) {
    c.Launch({.grid = {1}, .block = {1}}, out, kept);
    c.Expect(out, {metadata});
  }
}

TENON_CASE(sparse, sparse_metadata_traps, "As sparse_metadata, with three units in a chunk.",
           .kernel = "sparse_metadata", .backends = kSimOnly, .must_fail = "trap") {
  c.Launch({.grid = {1}, .block = {1}}, c.Output<uint32_t>(1), 0x3B333333U);
}

}  // namespace tenon::conform
