add_library(tenon-@NAME@ MODULE @NAME@.c)
target_compile_options(tenon-@NAME@ PRIVATE -Wall -Wextra)
set_target_properties(tenon-@NAME@ PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)

#include "linking"
