# A plugin's wheel takes the headers of this source tree, since pip hides what is installed from it.
cmake_path(SET headers NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../include)
add_library(tenon::plugin INTERFACE IMPORTED)
target_include_directories(tenon::plugin INTERFACE ${headers})
install(FILES ${CMAKE_CURRENT_LIST_DIR}/../../LICENSE DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
