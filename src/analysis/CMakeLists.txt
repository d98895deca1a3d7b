ebbtide_layer(analysis ebbtide_ir)
