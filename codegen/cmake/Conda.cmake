# The toolchain of .ci/conda.txt, whose programs run on glibc 2.28 and later.
find_program(conda_clang clang-22 REQUIRED NO_CACHE)
cmake_path(GET conda_clang PARENT_PATH conda_bin)
cmake_path(GET conda_bin PARENT_PATH conda)
file(GLOB CMAKE_SYSROOT ${conda}/*-conda-linux-gnu/sysroot)
list(APPEND CMAKE_PREFIX_PATH ${conda})

# Clang's own settings there would write the environment's path into every program.
set(CMAKE_C_FLAGS_INIT "--no-default-config -isystem \"${conda}/include\"")
set(CMAKE_CXX_FLAGS_INIT ${CMAKE_C_FLAGS_INIT})
