add_library(ebbtide_test_support STATIC programs.cpp)
target_compile_options(ebbtide_test_support PRIVATE -O0)
target_include_directories(ebbtide_test_support PUBLIC ..)
target_link_libraries(ebbtide_test_support PUBLIC ebbtide_ir GTest::gtest)
