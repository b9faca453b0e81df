# The package `tenon`, in lib/python. In a wheel it is the folder that holds the installation.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${PROJECT_BINARY_DIR}/lib/python/tenon)

# ./dev installs nanobind and, for the frontends' tests, a newer Python. pip installs nanobind too.
set(tools ${PROJECT_SOURCE_DIR}/build/tools)
file(GLOB hints CONFIGURE_DEPENDS ${tools}/nanobind/lib/*/site-packages ${tools}/python312/include)
find_path(TENON_NANOBIND src/nb_combined.cpp REQUIRED
  HINTS ${hints} ${Python_SITELIB} PATH_SUFFIXES nanobind)
set(raw_layer ${PROJECT_BINARY_DIR}/codegen/host_abi)
file(GLOB native_sources CONFIGURE_DEPENDS *.c *.cc)

# The module is built as nanobind's own instructions have it, whose CMake function serves one Python.
function(tenon_native_module target headers abi)
  add_library(${target} MODULE ${native_sources} ${TENON_NANOBIND}/src/nb_combined.cpp)
  add_dependencies(${target} tenon_raw_layers)
  add_dependencies(tenon_native ${target})
  target_compile_definitions(${target} PRIVATE NB_DOMAIN=tenon NB_COMPACT_ASSERTIONS
    $<$<STREQUAL:${abi},abi3>:Py_LIMITED_API=0x030C0000>)
  target_compile_options(${target} PRIVATE -fno-strict-aliasing)
  target_include_directories(${target} SYSTEM PRIVATE ${headers} ${raw_layer}
    ${TENON_NANOBIND}/include ${TENON_NANOBIND}/ext/robin_map/include)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .${abi}.so
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${package})
endfunction()

# nanobind's stable ABI starts at Python 3.12. So 3.11 has a module of its own, which it prefers.
add_custom_target(tenon_native)
if(Python_VERSION VERSION_GREATER_EQUAL 3.12)
  tenon_native_module(tenon_native_abi3 "${Python_INCLUDE_DIRS}" abi3)
else()
  tenon_native_module(tenon_native_311 "${Python_INCLUDE_DIRS}" ${Python_SOABI})
  find_path(TENON_PYTHON_312_INCLUDE python3.12/Python.h HINTS ${hints})
  if(TENON_PYTHON_312_INCLUDE)
    tenon_native_module(tenon_native_abi3 ${TENON_PYTHON_312_INCLUDE}/python3.12 abi3)
  endif()
endif()

file(GLOB sources CONFIGURE_DEPENDS tenon/*.py tenon/*.pyi tenon/py.typed)
list(APPEND sources ${raw_layer}/python/raw.py)
set(commands COMMAND ${CMAKE_COMMAND} -E copy_if_different ${sources} ${package})
file(GLOB operators CONFIGURE_DEPENDS tenon/torch/*.py)
list(APPEND sources ${operators})
list(APPEND commands COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/tenon/torch ${package}/torch)
set(languages python triton numba cute tilelang warp)
set(modules abi triton numba cute tilelang warp)
foreach(language module IN ZIP_LISTS languages modules)
  list(APPEND commands
    COMMAND tenon bindings --lang ${language} -o .
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${package}/${module}
    COMMAND ${CMAKE_COMMAND} -E rename tenon_${module} ${package}/${module})
endforeach()
add_custom_command(OUTPUT package.stamp ${commands}
  COMMAND ${CMAKE_COMMAND} -E touch package.stamp
  DEPENDS ${sources} tenon
  VERBATIM)
add_custom_target(tenon_python ALL DEPENDS package.stamp)
add_dependencies(tenon_python tenon_native tenon_sim_shared tenon_link tenon_gemm_shared)

install(DIRECTORY ${package} DESTINATION lib/python PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${package}/ DESTINATION . COMPONENT wheel EXCLUDE_FROM_ALL
  PATTERN __pycache__ EXCLUDE)
