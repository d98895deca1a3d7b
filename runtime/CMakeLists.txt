# The library that generated code links. It builds alone: cmake -S runtime -B build-runtime
cmake_minimum_required(VERSION 3.25)
project(EbbtideRuntime LANGUAGES C)
option(EBBTIDE_RUNTIME_FORTRAN "Also build the Fortran module" OFF)

file(GLOB sources CONFIGURE_DEPENDS ebbtide_*.c)
add_library(ebbtide_runtime STATIC ${sources})
if(EBBTIDE_RUNTIME_FORTRAN)
  enable_language(Fortran)
  target_sources(ebbtide_runtime PRIVATE ebbtide_runtime.f90)
  target_include_directories(ebbtide_runtime PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
endif()
set_target_properties(ebbtide_runtime PROPERTIES C_STANDARD 11 POSITION_INDEPENDENT_CODE ON)
target_include_directories(ebbtide_runtime PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

find_package(Threads REQUIRED)
find_package(OpenMP COMPONENTS C)
target_link_libraries(ebbtide_runtime PUBLIC Threads::Threads $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_C>)
