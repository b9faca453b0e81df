// The kernel that CUTLASS's own builders make from the macros in test_cutlass.py.
#pragma once

// clang-format off
#include "cutlass/cutlass.h"
#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/kernel/gemm_universal.hpp"
// clang-format on

namespace config {

using namespace cutlass;
using namespace cutlass::gemm;

using Tile = cute::Shape<cute::Int<TILE_M>, cute::Int<TILE_N>, cute::Int<TILE_K>>;
using Cluster = cute::Shape<cute::Int<CLUSTER_M>, cute::Int<CLUSTER_N>, cute::_1>;
using Output = OUTPUT_TYPE;

constexpr int kOutputAlignment = 16 / sizeof(Output);

using Epilogue = epilogue::collective::CollectiveBuilder<
    arch::ARCH, arch::OPERATION, Tile, Cluster, epilogue::collective::EpilogueTileAuto, float,
    float, Output, layout::RowMajor, kOutputAlignment, Output, layout::RowMajor, kOutputAlignment,
    epilogue::EPILOGUE>::CollectiveOp;

using Mainloop = collective::CollectiveBuilder<
    arch::ARCH, arch::OPERATION, A_TYPE, layout::A_LAYOUT, ALIGNMENT, B_TYPE, layout::B_LAYOUT,
    ALIGNMENT, float, Tile, Cluster,
    collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>, MAINLOOP>::CollectiveOp;

using Kernel =
    kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue, SCHEDULER>;

}  // namespace config
