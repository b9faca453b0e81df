# The package `tenon`, in lib/python. In a wheel it is the folder that holds the installation.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${PROJECT_BINARY_DIR}/lib/python/tenon)

add_library(tenon_native MODULE native.cc)
target_compile_definitions(tenon_native PRIVATE Py_LIMITED_API=0x030B0000)
target_include_directories(tenon_native SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_options(tenon_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(tenon_native PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB sources CONFIGURE_DEPENDS tenon/*.py tenon/*.pyi tenon/py.typed)
set(commands COMMAND ${CMAKE_COMMAND} -E copy_if_different ${sources} ${package})
foreach(frontend IN ITEMS triton numba)
  list(APPEND commands
    COMMAND tenon bindings --lang ${frontend} -o .
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${package}/${frontend}
    COMMAND ${CMAKE_COMMAND} -E rename tenon_${frontend} ${package}/${frontend})
endforeach()
add_custom_command(OUTPUT package.stamp ${commands}
  COMMAND ${CMAKE_COMMAND} -E touch package.stamp
  DEPENDS ${sources} tenon
  VERBATIM)
add_custom_target(tenon_python ALL DEPENDS package.stamp)
add_dependencies(tenon_python tenon_native tenon_sim_shared tenon_link)

install(DIRECTORY ${package} DESTINATION lib/python PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${package}/ DESTINATION . COMPONENT wheel EXCLUDE_FROM_ALL
  PATTERN __pycache__ EXCLUDE)
