find_package(Threads REQUIRED)
ebbtide_layer(ir Threads::Threads)
# Generation spends most of its time here and in the analyses.
target_compile_options(ebbtide_ir PRIVATE $<$<CONFIG:Release>:-O2>)
