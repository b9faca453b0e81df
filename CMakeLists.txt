cmake_minimum_required(VERSION 3.25)
project(tenon VERSION 0.1.0 LANGUAGES C CXX)

option(TENON_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_SUITES "Build tenon-conform and tenon-bench, even without the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENON_SANITIZE "Sanitize the host library, the simulator and what links them" OFF)
option(TENON_FUZZ "Build sim_fuzz, with libFuzzer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
endif()

# The build tree has the layout of an installation.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(TENON_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include CACHE INTERNAL "Public headers")
set(TENON_SHARE_DIR ${PROJECT_BINARY_DIR}/share/tenon CACHE INTERNAL "Bitcode and manifests")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# Programs run when copied to another machine.
add_link_options($<$<LINK_LANGUAGE:CXX>:-static-libstdc++> -static-libgcc LINKER:--gc-sections LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/abi/include)

include(codegen/cmake/Dependencies.cmake)
include(codegen/cmake/Embed.cmake)
include(codegen/cmake/Kernels.cmake)

# Adds each folder here that has a CMakeLists.txt.
function(tenon_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

if(TENON_BUILD_TESTS)
  enable_testing()
endif()
add_subdirectory(codegen)
add_subdirectory(intrinsics)
add_subdirectory(bindings)
if(TENON_BUILD_TESTS OR TENON_BUILD_SUITES)
  add_subdirectory(tests)
endif()
include(codegen/cmake/Package.cmake)
