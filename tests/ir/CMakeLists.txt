add_subdirectory(../support ${PROJECT_BINARY_DIR}/tests/support)
find_library(RAPIDCHECK rapidcheck REQUIRED)
ebbtide_tests(ir ebbtide_test_support ${RAPIDCHECK})
