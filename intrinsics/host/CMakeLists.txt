# The host API. It uses the CUDA Toolkit's driver header, and loads the driver at run time.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tenon_host_objects OBJECT ${sources})
target_include_directories(tenon_host_objects SYSTEM PRIVATE ${TENON_CUDA_DIR}/include)

add_library(tenon_host STATIC $<TARGET_OBJECTS:tenon_host_objects>)
target_link_libraries(tenon_host PUBLIC ${CMAKE_DL_LIBS})
target_include_directories(tenon_host SYSTEM INTERFACE $<BUILD_INTERFACE:${TENON_CUDA_DIR}/include>)

add_library(tenon_host_shared SHARED $<TARGET_OBJECTS:tenon_host_objects>)
target_link_libraries(tenon_host_shared PRIVATE ${CMAKE_DL_LIBS})
target_link_options(tenon_host_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tenon_host_shared PROPERTIES OUTPUT_NAME tenon_host)
