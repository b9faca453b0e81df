find_package(GTest REQUIRED)
# conda-forge's GoogleTest is shared. Its programs share its C++ library, and take both along.
get_target_property(gtest_type GTest::gtest TYPE)
if(gtest_type STREQUAL SHARED_LIBRARY)
  get_target_property(gtest GTest::gtest LOCATION)
  cmake_path(GET gtest PARENT_PATH folder)
  target_link_libraries(GTest::gtest INTERFACE ${folder}/libstdc++.so.6 ${folder}/libgcc_s.so.1)
  foreach(library IN ITEMS ${gtest} ${folder}/libstdc++.so.6 ${folder}/libgcc_s.so.1)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} file)
    install(FILES ${file} DESTINATION lib/tenon-conform RENAME ${name})
  endforeach()
  set(TENON_CONFORM_RPATH $ORIGIN/../lib/tenon-conform)
endif()

# Abseil's own CMake package names only its shared libraries.
find_library(TENON_ABSL_BASE libabsl_base.a REQUIRED)
cmake_path(GET TENON_ABSL_BASE PARENT_PATH absl_dir)
file(GLOB absl_archives ${absl_dir}/libabsl_*.a)
add_library(tenon_absl INTERFACE)
target_link_libraries(tenon_absl INTERFACE -Wl,--start-group ${absl_archives} -Wl,--end-group)

# tenon_add_test(<name> SOURCES ... [LIBRARIES ...])
# One GoogleTest program, run as one CTest test.
function(tenon_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} tenon_test_support GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

# tenon_add_pytest(<name> [<pytest argument>...])
# Runs pytest in the current source folder, as one CTest test. `./dev` puts a Python with
# tests/requirements.txt on the path.
function(tenon_add_pytest name)
  add_test(NAME ${name} COMMAND python3 -m pytest -q -p no:cacheprovider ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 2400 ENVIRONMENT
    "TENON_BUILD_DIR=${PROJECT_BINARY_DIR};TENON_CUDA_DIR=${TENON_CUDA_DIR}")
endfunction()

# Each folder uses only those before it. Without the tests, the two installed programs remain.
set(folders conformance bench)
if(TENON_BUILD_TESTS)
  set(folders support unit probes conformance frontends bench fuzz package)
endif()
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
