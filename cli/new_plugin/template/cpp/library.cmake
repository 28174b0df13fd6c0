add_library(tenon-@NAME@ MODULE @NAME@.cpp)
target_compile_features(tenon-@NAME@ PRIVATE cxx_std_20)
target_compile_options(tenon-@NAME@ PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
set_target_properties(tenon-@NAME@ PROPERTIES CXX_VISIBILITY_PRESET hidden)

#include "linking"
