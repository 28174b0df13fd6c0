# What is installed has the same run path in the build tree, which is laid out as an installed one.
# CMake would otherwise pad that path with empty entries, to have room for the other. An empty entry
# means the working directory, so a stray libm.so.6 there would be loaded.
foreach(target tenon tenon_io tenon_onnx tenon-onnxruntime tenon-cli tenon-isolate
        tenon-isolate-proxy tenon-cpu tenon-cuda tenon-hip tenon-mpi tenon-onednn tenon-opencl)
    if(TARGET ${target})
        set_target_properties(${target} PROPERTIES
            BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
    endif()
endforeach()

# These plugins need nothing else of the tree.
foreach(name cpu cuda hip mpi opencl)
    if(TARGET tenon-${name})
        set_target_properties(tenon-${name} PROPERTIES INSTALL_RPATH "")
    endif()
endforeach()
