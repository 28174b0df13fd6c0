tenon_test(callers LIBRARIES Threads::Threads)
tenon_test(far_apart)
tenon_test(own_openblas LIBRARIES ${CMAKE_DL_LIBS})
foreach(name IN ITEMS callers far_apart own_openblas)
    add_dependencies(test_plugins_cpu_blas_${name} tenon-cpu)
endforeach()

# The oldest and a middle kernel family, which this machine would never choose.
find_program(QEMU_X86_64 qemu-x86_64)
if(QEMU_X86_64 AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT TENON_SANITIZE)
    foreach(model IN ITEMS qemu64 SandyBridge)
        add_test(NAME plugins/cpu/blas/${model}
            COMMAND ${QEMU_X86_64} -cpu ${model} $<TARGET_FILE:test_plugins_cpu_blas_callers> once)
    endforeach()
endif()
