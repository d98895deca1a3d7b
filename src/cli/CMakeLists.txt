find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
add_executable(ebbtide main.cpp compiler_flags.cpp flags.cpp project_file.cpp)
target_compile_definitions(ebbtide PRIVATE EBBTIDE_VERSION="${PROJECT_VERSION}")
# CLI11 is slow to optimise, and runs once.
target_compile_options(ebbtide PRIVATE -O0)
target_link_libraries(ebbtide PRIVATE ebbtide_driver CLI11::CLI11 tomlplusplus::tomlplusplus)
# The passes make millions of small nodes. glibc's heap scatters them, so long routines slow down
# more than in proportion.
find_library(MIMALLOC mimalloc REQUIRED)
target_link_libraries(ebbtide PRIVATE -Wl,--push-state,--no-as-needed ${MIMALLOC} -Wl,--pop-state)
