// Holds multiprocessors, as a communication kernel beside a GEMM would.
#include <cstdint>

namespace {

// Gives up after a tenth of a second, so that a mistake cannot hang the card.
__device__ void WaitFor(const volatile uint32_t* word, uint32_t value) {
  for (int i = 0; i < 100000 && *word != value; ++i) __nanosleep(1000);
}

}  // namespace

// Each block counts itself in words[0], and stays until words[1] is all ones.
extern "C" __global__ void hold(uint32_t* words) {
  atomicAdd(words, 1);
  WaitFor(words + 1, ~0U);
}

extern "C" __global__ void await_holders(const uint32_t* words, uint32_t blocks) {
  WaitFor(words, blocks);
}
