ebbtide_layer(analysis ebbtide_ir)
target_compile_options(ebbtide_analysis PRIVATE $<$<CONFIG:Release>:-O2>)
