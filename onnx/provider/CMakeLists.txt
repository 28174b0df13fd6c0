# libtenon-onnxruntime, the execution provider. It needs ONNX Runtime's C headers, and links nothing
# of it.
include(../../plugins/common/Optional.cmake)
tenon_switch(TENON_ONNXRUNTIME "Build the provider for ONNX Runtime")
if(NOT TENON_ONNXRUNTIME)
    tenon_leave_out(TENON_ONNXRUNTIME "the provider for ONNX Runtime" "")
    return()
endif()

find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h
    HINTS ${TENON_ONNXRUNTIME_ENV} $ENV{TENON_ONNXRUNTIME_ENV} ${PROJECT_SOURCE_DIR}/build/onnxruntime
    PATH_SUFFIXES include include/onnxruntime include/onnxruntime/core/session
        onnxruntime onnxruntime/core/session)
# That header came with 1.23, so any that is found is new enough.
if(NOT EXISTS ${ONNXRUNTIME_INCLUDE_DIR}/onnxruntime_ep_c_api.h)
    unset(ONNXRUNTIME_INCLUDE_DIR CACHE)
    string(CONCAT problem "it needs the C headers of ONNX Runtime 1.23 or later; install "
        "conda-forge's onnxruntime-cpp, and name its folder in TENON_ONNXRUNTIME_ENV or "
        "CMAKE_PREFIX_PATH")
    tenon_leave_out(TENON_ONNXRUNTIME "the provider for ONNX Runtime" "${problem}")
    return()
endif()

add_library(tenon-onnxruntime MODULE
    api.c
    claim.c
    factory.c
    fused_node.c
    nodes.c
    options.c
    partition.c
    provider.c
    support.c
    values.c
)
target_include_directories(tenon-onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(tenon-onnxruntime PRIVATE tenon_onnx_objects)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tenon-onnxruntime PROPERTIES LINK_DEPENDS ${exports})
target_link_options(tenon-onnxruntime PRIVATE LINKER:--version-script=${exports})
install(TARGETS tenon-onnxruntime LIBRARY DESTINATION lib COMPONENT runtime)
