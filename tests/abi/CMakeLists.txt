# These hold only static assertions about today's headers.
add_library(abi_assertions OBJECT layout.c numbers.c)
target_link_libraries(abi_assertions PRIVATE tenon::plugin)

# 1.0/ and 1.1/ each have the plugin headers of that ABI, and a plugin that sees no others.
foreach(abi 1.0 1.1)
    add_library(tenon-frozen-${abi} MODULE ${abi}/plugin.c)
    target_include_directories(tenon-frozen-${abi} PRIVATE ${abi})
endforeach()

add_executable(save_files saved/save_files.c)
target_link_libraries(save_files PRIVATE tenon::io)

tenon_python_test(frozen frozen_1_0 frozen_1_1 saved_files)
# The first release is built without a sanitizer, so it could not load sanitized plugins.
if(NOT TENON_SANITIZE)
    tenon_python_test(first_release SLOW)
endif()
