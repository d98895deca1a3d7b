ebbtide_layer(emit ebbtide_ir)

# The runtime's text travels in the executable, so that an output folder needs no installed files.
ebbtide_embed(ebbtide_emit runtime_text.inc ${PROJECT_SOURCE_DIR}/runtime/ebbtide_*)
