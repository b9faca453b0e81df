find_package(GTest REQUIRED)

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
