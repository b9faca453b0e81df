// The kernels' code, which the build puts inside the library.
#pragma once

#include <span>
#include <string_view>

namespace tenon::gemm {

struct Image {
  std::string_view name;      // such as "plain_256.cubin.zst"
  std::string_view contents;  // followed by a zero byte
};

}  // namespace tenon::gemm

namespace tenon::embedded {
std::span<const gemm::Image> GemmForGpu();        // in the library tenon_gemm
std::span<const gemm::Image> GemmForSimulator();  // in tenon_gemm_sim
}  // namespace tenon::embedded
