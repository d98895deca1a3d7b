# One test program for each reader: c_frontend_tests from c_*.cpp, fortran_frontend_tests from fortran_*.cpp.
function(reader_tests language reader)
  file(GLOB sources CONFIGURE_DEPENDS ${language}_*.cpp)
  if(NOT sources)
    return()
  endif()
  set(tests ${language}_frontend_tests)
  add_executable(${tests} ${sources})
  target_compile_options(${tests} PRIVATE -O0)
  target_include_directories(${tests} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${tests} PRIVATE ${reader} GTest::gmock GTest::gtest_main)
  set_target_properties(${tests} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${language}_frontend COMMAND ${tests})
endfunction()

reader_tests(c ebbtide_frontend_clang)
reader_tests(fortran ebbtide_frontend_fortran)

# The C compiler's build of these programs is the oracle for the C reader.
file(GLOB c_programs CONFIGURE_DEPENDS c_programs/*.c)
add_library(c_programs MODULE ${c_programs})
target_compile_options(c_programs PRIVATE -w -O0 -ffp-contract=off -fopenmp)
target_link_libraries(c_programs PRIVATE m -fopenmp)
add_dependencies(c_frontend_tests c_programs)
target_compile_definitions(c_frontend_tests PRIVATE C_PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/c_programs"
                                                    C_PROGRAMS_LIBRARY="$<TARGET_FILE:c_programs>")
