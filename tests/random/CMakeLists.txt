find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME random COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_random.py --count 60)
set_tests_properties(random PROPERTIES ENVIRONMENT EBBTIDE=${PROJECT_BINARY_DIR}/bin/ebbtide PROCESSORS 2)
