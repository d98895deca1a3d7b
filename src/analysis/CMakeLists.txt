find_package(Threads REQUIRED)
ebbtide_layer(analysis ebbtide_ir Threads::Threads)
