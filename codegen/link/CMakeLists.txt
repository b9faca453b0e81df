add_library(tenon_linker STATIC
  arguments.cc assemble.cc backend.cc block_counts.cc callers.cc diagnostics.cc fragments.cc import.cc kernels.cc
  lines.cc linker.cc math.cc normalize.cc optimize.cc read.cc runtime.cc toolkit.cc)
target_link_libraries(tenon_linker PUBLIC tenon_library tenon_catalog tenon_support)
tenon_link_llvm(tenon_linker asmparser bitreader bitwriter linker passes
  nvptxcodegen nvptxdesc nvptxinfo)

# It exports two functions, so that its LLVM cannot meet the caller's.
add_library(tenon_link SHARED c_api.cc)
target_link_libraries(tenon_link PRIVATE tenon_linker)
target_link_options(tenon_link PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs)
