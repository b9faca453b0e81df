set(c_library ${CMAKE_CURRENT_BINARY_DIR}/c_library.bc)
add_custom_command(OUTPUT ${c_library}
  COMMAND ${TENON_CLANG} --target=nvptx64-nvidia-cuda -ffreestanding -nogpulib -O2
    -Xclang -disable-llvm-passes -ffp-contract=off -Wall -Wextra -I${PROJECT_SOURCE_DIR}
    -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/c_library.c -o ${c_library}
  DEPENDS c_library.c complex.inc
  VERBATIM)

add_library(tenon_linker STATIC
  arguments.cc assemble.cc atomics.cc backend.cc barriers.cc block_counts.cc callers.cc
  diagnostics.cc flush.cc fragments.cc globals.cc import.cc initializers.cc inlining.cc kernels.cc
  legalize.cc lines.cc linker.cc math.cc normalize.cc optimize.cc process.cc reach.cc read.cc
  runtime.cc toolkit.cc worker.cc ${PROJECT_SOURCE_DIR}/intrinsics/host/checked_ptx.cc
  ${PROJECT_SOURCE_DIR}/intrinsics/host/inline_reports.cc
  ${PROJECT_SOURCE_DIR}/intrinsics/host/ptx_editor.cc)
set_source_files_properties(worker.cc PROPERTIES
  COMPILE_DEFINITIONS TENON_VERSION="${PROJECT_VERSION}")
tenon_embed(tenon_linker CLibrary BASE ${CMAKE_CURRENT_BINARY_DIR} FILES ${c_library})
target_link_libraries(tenon_linker PUBLIC tenon_library tenon_catalog tenon_support)
tenon_link_llvm(tenon_linker asmparser bitreader bitwriter linker passes
  nvptxcodegen nvptxdesc nvptxinfo)
