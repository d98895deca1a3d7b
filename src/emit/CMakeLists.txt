ebbtide_layer(emit ebbtide_ir)

# The runtime's text travels in the executable, so that an output folder needs no installed files.
file(GLOB runtime_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/ebbtide_*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${runtime_files})
set(embedded "")
foreach(path IN LISTS runtime_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND embedded "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(CONFIGURE OUTPUT runtime_text.inc CONTENT "@embedded@" @ONLY)
target_include_directories(ebbtide_emit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
