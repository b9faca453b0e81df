#include "tests/bench/cublas_lt.h"

#include <cublasLt.h>
#include <dlfcn.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace tenon::bench {
namespace {

void* Symbol(const char* name) {
  static void* const library = dlopen("libcublasLt.so.13", RTLD_LAZY);
  void* symbol = library ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) {
    throw std::runtime_error("cannot load libcublasLt.so.13; put its folder in LD_LIBRARY_PATH");
  }
  return symbol;
}

void Require(cublasStatus_t status, const char* name) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw std::runtime_error(std::string(name) + " failed with status " + std::to_string(status));
  }
}

#define CUBLAS_FUNCTION(name) reinterpret_cast<decltype(&(name))>(Symbol(#name))
#define CUBLAS_CALL(name, ...) Require(CUBLAS_FUNCTION(name)(__VA_ARGS__), #name)

cublasLtHandle_t Handle() {
  static const cublasLtHandle_t handle = [] {
    cublasLtHandle_t created = nullptr;
    CUBLAS_CALL(cublasLtCreate, &created);
    return created;
  }();
  return handle;
}

// cuBLASLt is column-major, so it sees each matrix transposed and computes C' = B' A'.
struct Matmul {
  Matmul(const gemm::Problem& problem, void* workspace) : problem(problem), workspace(workspace) {
    const cudaDataType output = problem.element == gemm::Element::kF16 ? CUDA_R_16F : CUDA_R_16BF;
    const cudaDataType input = problem.element == gemm::Element::kE4m3 ? CUDA_R_8F_E4M3 : output;
    CUBLAS_CALL(cublasLtMatmulDescInit_internal, &operation, sizeof(operation), CUBLAS_COMPUTE_32F,
                CUDA_R_32F);
    Set(CUBLASLT_MATMUL_DESC_TRANSA, problem.b.k_major ? CUBLAS_OP_T : CUBLAS_OP_N);
    Set(CUBLASLT_MATMUL_DESC_TRANSB, problem.a.k_major ? CUBLAS_OP_N : CUBLAS_OP_T);
    Set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, int8_t{problem.fast_accumulate});
    Describe(a, input, problem.StoredA(), problem.a.pitch);
    Describe(b, input, problem.StoredB(), problem.b.pitch);
    Describe(c, output, problem.StoredC(), problem.c_pitch);
  }

  template <typename T>
  void Set(cublasLtMatmulDescAttributes_t attribute, T value) {
    CUBLAS_CALL(cublasLtMatmulDescSetAttribute, &operation, attribute, &value, sizeof(value));
  }

  static void Describe(cublasLtMatrixLayoutOpaque_t& layout, cudaDataType type,
                       const gemm::Matrix& matrix, int64_t pitch) {
    CUBLAS_CALL(cublasLtMatrixLayoutInit_internal, &layout, sizeof(layout), type, matrix.columns,
                matrix.rows, pitch);
  }

  void Run(const cublasLtMatmulAlgo_t& algorithm) {
    static const auto matmul = CUBLAS_FUNCTION(cublasLtMatmul);
    Require(matmul(Handle(), &operation, &problem.alpha, problem.b.base, &b, problem.a.base, &a,
                   &problem.beta, problem.c, &c, problem.c, &c, &algorithm, workspace,
                   kCublasWorkspaceBytes, nullptr),
            "cublasLtMatmul");
  }

  gemm::Problem problem;
  void* workspace;
  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t a, b, c;
};

}  // namespace

std::vector<Contestant> CublasLtCandidates(const gemm::Problem& problem, void* workspace,
                                           int count) {
  const auto matmul = std::make_shared<Matmul>(problem, workspace);
  cublasLtMatmulPreferenceOpaque_t preference;
  CUBLAS_CALL(cublasLtMatmulPreferenceInit_internal, &preference, sizeof(preference));
  CUBLAS_CALL(cublasLtMatmulPreferenceSetAttribute, &preference,
              CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kCublasWorkspaceBytes,
              sizeof(kCublasWorkspaceBytes));
  std::vector<cublasLtMatmulHeuristicResult_t> found(count);
  CUBLAS_CALL(cublasLtMatmulAlgoGetHeuristic, Handle(), &matmul->operation, &matmul->b, &matmul->a,
              &matmul->c, &matmul->c, &preference, count, found.data(), &count);
  if (count == 0) throw std::runtime_error("cuBLASLt has no algorithm for this problem");
  std::vector<Contestant> candidates;
  for (const auto& result : std::span(found).first(count)) {
    candidates.push_back(
        {"cuBLASLt", [matmul, algorithm = result.algo] { matmul->Run(algorithm); }});
  }
  return candidates;
}

}  // namespace tenon::bench
