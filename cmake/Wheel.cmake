# How a build for the Python wheel differs. The wheel's folder `tenon` is both the package and an
# install prefix. pyproject.toml has the other settings.

# A wheel holds no links, so each library is one file, with the name that the loader asks for.
set_target_properties(tenon tenon_io tenon_onnx PROPERTIES VERSION 0)
foreach(name tenon tenon-io tenon-onnx)
    set(file ${PROJECT_BINARY_DIR}/lib/pkgconfig/${name}.pc)
    file(READ ${file} text)
    string(REGEX REPLACE "-l${name}( |\n)" "-l:lib${name}.so.0\\1" text "${text}")
    file(WRITE ${file} "${text}")
endforeach()

install(TARGETS tenon-python LIBRARY DESTINATION . COMPONENT runtime)
set_target_properties(tenon-python PROPERTIES INSTALL_RPATH "$ORIGIN/lib")

if(pkgcfg_lib_JANSSON_jansson MATCHES "\\.a$")
    target_sources(tenon_io PRIVATE io/json/no_stdin.c)
    target_link_options(tenon_io PRIVATE LINKER:--wrap=stdin)
endif()

if(TARGET tenon-cpu-optional-libmvec)
    target_link_libraries(tenon-cpu PRIVATE tenon-cpu-optional-libmvec)
endif()

if(SKBUILD_METADATA_DIR)
    foreach(package tenon tenon-cpu)
        install(FILES ${PROJECT_BINARY_DIR}/share/doc/${package}/copyright
            DESTINATION ${SKBUILD_METADATA_DIR}/licenses/${package} COMPONENT runtime)
    endforeach()
endif()
