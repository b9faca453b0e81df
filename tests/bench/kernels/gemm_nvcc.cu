// The widest GEMM kernel again, built by nvcc with the inline-PTX header.
#define TENON_GEMM_HEIGHT 128
#define TENON_GEMM_WIDTH 256
#include "intrinsics/gemm/device/hopper.cc"
