find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(NetCDF REQUIRED IMPORTED_TARGET netcdf)
pkg_check_modules(NLopt REQUIRED IMPORTED_TARGET nlopt)

add_library(apps_common STATIC bandwidth.cpp command_line.cpp dataset.cpp device_choice.cpp field.cpp figure.cpp
                               files.cpp minimise.cpp minimise_constrained.cpp options.cpp placed_array.cpp progress.cpp ranks.cpp
                               results.cpp settings_file.cpp stored_dataset.cpp table.cpp text.cpp)
if(cuda IN_LIST app_devices)
  target_compile_definitions(apps_common PUBLIC APPS_HAVE_CUDA)
endif()
target_include_directories(apps_common PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(apps_common PUBLIC fmt::fmt
                      PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus PkgConfig::NetCDF PkgConfig::NLopt MPI::MPI_CXX
                              OpenMP::OpenMP_CXX)
# These libraries are slow to optimise, and run once.
set_source_files_properties(command_line.cpp settings_file.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(bandwidth.cpp PROPERTIES COMPILE_OPTIONS "-O2;-march=${EBBTIDE_APPS_ARCH};-fno-builtin")
