ebbtide_layer(ir)
