find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_library(FFI_LIBRARY ffi REQUIRED)
ebbtide_layer(driver ebbtide_transform ebbtide_emit ebbtide_frontend)
target_link_libraries(ebbtide_driver PRIVATE nlohmann_json::nlohmann_json Threads::Threads ${FFI_LIBRARY}
                                             ${CMAKE_DL_LIBS})
include(check/embed.cmake)
