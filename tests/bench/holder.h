// Another kernel that holds multiprocessors during a comparison.
#pragma once

#include "intrinsics/host/driver.h"
#include "tests/bench/bench.h"

namespace tenon::bench {

// Keeps multiprocessors busy from another stream, between two points of the default one.
class Holder {
 public:
  Holder(Bench& bench, uint32_t blocks)
      : bench_(bench), blocks_(blocks), words_(host::Allocate<uint32_t>(bench.device(), 2)) {
    host::CheckDriver(host::Driver().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING),
                      "creating a stream");
  }
  ~Holder() { tenon_stream_destroy(bench_.device(), stream_); }

  void Start() {
    tenon_device* device = bench_.device();
    host::Check(tenon_stream_synchronize(device, stream_));
    host::Check(tenon_memory_fill(device, words_.get(), 0, 8, nullptr));
    host::Check(tenon_device_synchronize(device));
    const uint32_t shared_bytes = host::GetInfo(device).shared_bytes;
    tenon_kernel* await = bench_.GetKernel("hold", "await_holders");
    host::Launch(bench_.GetKernel("hold", "hold"),
                 {.grid = {blocks_}, .block = {1}, .shared_bytes = shared_bytes, .stream = stream_},
                 words_.get());
    host::Launch(await, {.grid = {1}, .block = {1}}, words_.get(), blocks_);
  }
  void Stop() {
    host::Check(tenon_memory_fill(bench_.device(), words_.get() + 1, 0xFF, 4, nullptr));
  }

 private:
  Bench& bench_;
  uint32_t blocks_;
  host::Memory<uint32_t> words_;
  CUstream stream_ = nullptr;
};

}  // namespace tenon::bench
