# The apps also build alone, without LLVM: cmake -S apps -B DIR -DEBBTIDE_EXECUTABLE=PATH
cmake_minimum_required(VERSION 3.25)
project(EbbtideApps LANGUAGES C CXX Fortran)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  enable_testing()
endif()
# The time is spent in the kernels, and the drivers should compile quickly.
set(CMAKE_CXX_FLAGS_RELEASE -O1)
set_directory_properties(PROPERTIES COMPILE_OPTIONS
                         "-Wall;-Wextra;-Werror;$<$<COMPILE_LANGUAGE:C,CXX>:-Wno-missing-field-initializers>")

include(../cmake/Ebbtide.cmake)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED)
find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)

add_subdirectory(common)
add_subdirectory(halo)
add_subdirectory(flow)
add_subdirectory(../tests/apps tests)
