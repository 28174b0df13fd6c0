# The `tenon` command. It uses the public API alone.
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_executable(tenon-cli
    frame/child.c frame/command.c frame/escape.c frame/help.c frame/manual.c
    frame/output.c frame/parse.c main.c
    config.c config_probe.c device_facts.c devices.c doctor.c doctor_kernel.c doctor_probe.c
    inspect.c metadata_text.c op.c op_arguments.c shape_text.c
    frame/median.c frame/progress.c frame/ticker.c ops.c routes.c
    model/describe.c model/inputs.c model/ports.c model/run.c
    quantize/outcome.c quantize/quantize.c quantize/report.c quantize/settings.c
)
set_target_properties(tenon-cli PROPERTIES OUTPUT_NAME tenon)
target_include_directories(tenon-cli PRIVATE .)
target_link_libraries(tenon-cli PRIVATE tenon::io tenon::onnx PkgConfig::JANSSON Threads::Threads m)

add_subdirectory(bench)
add_subdirectory(check)
add_subdirectory(new_plugin)

install(TARGETS tenon-cli RUNTIME DESTINATION bin COMPONENT runtime)

if(NOT CMAKE_CROSSCOMPILING)
    set(manual ${PROJECT_BINARY_DIR}/share/man/man1/tenon.1)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man1)
    add_custom_command(TARGET tenon-cli POST_BUILD COMMAND tenon-cli --manual > ${manual} VERBATIM)
    install(FILES ${manual} DESTINATION share/man/man1 COMPONENT runtime)
endif()
