# find_package(tenon) gives:
#   tenon::tenon    libtenon, for a program
#   tenon::io       libtenon-io, which reads and writes tensor files; it brings tenon::tenon
#   tenon::onnx     libtenon-onnx, which runs ONNX models; it brings tenon::tenon
#   tenon::plugin   the headers alone, for a plugin
# and the function tenon_backend_archive. Where the static libraries are installed, it also gives
# tenon::static, tenon::io-static, tenon::onnx-static and tenon::cpu-static.
include("${CMAKE_CURRENT_LIST_DIR}/tenon-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/tenon-static-targets.cmake" OPTIONAL)
include("${CMAKE_CURRENT_LIST_DIR}/Archive.cmake")

foreach(tenon_component IN LISTS tenon_FIND_COMPONENTS)
    if(tenon_FIND_REQUIRED_${tenon_component} AND NOT TARGET tenon::${tenon_component})
        set(tenon_FOUND FALSE)
        set(tenon_NOT_FOUND_MESSAGE
            "expected the component tenon, io, onnx or plugin, got ${tenon_component}")
        if(tenon_component MATCHES "^((io|onnx|cpu)-)?static$")
            set(tenon_NOT_FOUND_MESSAGE "this Tenon was installed without its static libraries")
        endif()
    endif()
endforeach()
