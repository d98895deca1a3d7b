ebbtide_tests(runtime ebbtide_runtime)
add_subdirectory(mpi)
