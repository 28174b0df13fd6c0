# These hold only static assertions about today's headers.
add_library(abi_assertions OBJECT layout.c numbers.c)
target_link_libraries(abi_assertions PRIVATE tenon::plugin)

# 1.0/ has that release's plugin headers, and a plugin that sees no others.
add_library(tenon-frozen MODULE 1.0/plugin.c)
target_include_directories(tenon-frozen PRIVATE 1.0)
tenon_python_test(frozen_plugin)
