ebbtide_tests(emit ebbtide_emit ebbtide_test_support ${CMAKE_DL_LIBS})
target_compile_definitions(emit_tests PRIVATE EMIT_PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/programs")
