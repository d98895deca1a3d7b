# Ebbtide differentiates a target's own sources, so the library is compiled into the target that holds the kernels.
# With SINGLE, its fields are real(4).
function(add_halo_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SINGLE" "" "")
  set(sources parts.f90 plans.F90 exchange.f90 gather.f90)
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/)
  target_sources(${target} PRIVATE ${sources})
  target_link_libraries(${target} PRIVATE MPI::MPI_Fortran)
  if(arg_SINGLE)
    target_compile_definitions(${target} PUBLIC HALO_SINGLE)
  endif()
endfunction()
