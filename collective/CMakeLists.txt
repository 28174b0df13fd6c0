set(sources agreement.c calls.c communicator.c engine.c group.c launch.c perform.c)
target_sources(tenon PRIVATE ${sources})

# The engine does the work, so their size matters more than their speed.
if(NOT TENON_COVERAGE)
    set_source_files_properties(${sources} TARGET_DIRECTORY tenon
        PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endif()
