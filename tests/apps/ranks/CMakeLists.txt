add_library(pmpi OBJECT pmpi.cpp)
set_target_properties(pmpi PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(pmpi INTERFACE .)
target_link_libraries(pmpi PUBLIC MPI::MPI_CXX ${MPI_Fortran_LIBRARIES})

add_library(evidence STATIC evidence.cpp)
target_link_libraries(evidence PUBLIC apps_common GTest::gtest PRIVATE pmpi)

add_library(stencils STATIC stencils.f90)
add_halo_library(stencils SINGLE)
target_compile_options(stencils PRIVATE -O0 -fcheck=bounds)
ebbtide_add_adjoint(stencils HEAD exchange WRT u OF u)
ebbtide_add_adjoint(stencils HEAD overlapped WRT u OF v)
ebbtide_add_adjoint(stencils HEAD blocking WRT u OF v)
ebbtide_add_adjoint(stencils HEAD march WRT u OF u)
ebbtide_add_tangent(stencils HEAD march WRT u OF u)

add_executable(halo_tests halo_test.cpp)
target_link_libraries(halo_tests PRIVATE evidence stencils)
add_executable(residual_tests residual_test.cpp)
target_link_libraries(residual_tests PRIVATE evidence flow_solvers)
foreach(target evidence halo_tests residual_tests)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

add_library(watch_heap MODULE watch_heap.cpp)
target_link_libraries(watch_heap PRIVATE pmpi)

add_executable(bench_ranks ../../../bench/ranks.cpp)
target_link_libraries(bench_ranks PRIVATE pmpi flow_solvers)
set_target_properties(halo_tests residual_tests watch_heap bench_ranks PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)

add_test(NAME apps_on_ranks COMMAND Python3::Interpreter -B -m unittest test_ranks.py
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/..)
# A rank that waits gives up its core, and would be slow to get it back from another test.
set_tests_properties(apps_on_ranks PROPERTIES ENVIRONMENT "EBBTIDE_FLOW=$<TARGET_FILE:ebbtide-flow>" RUN_SERIAL ON)
