find_package(Python3 3.11 REQUIRED)
foreach(backend sim gpu)
  add_test(NAME seeded_defects_${backend}
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/seed_defects.py ${backend}
      --build ${PROJECT_BINARY_DIR} --clang ${TENON_CLANG})
  set_tests_properties(seeded_defects_${backend} PROPERTIES SKIP_RETURN_CODE 3 TIMEOUT 900)
endforeach()
