target_sources(tenon-cli PRIVATE
    command.c elements.c filter.c footprint.c junit.c layouts.c memory_cases.c op_cases.c plan.c
    recipes.c reports.c rig.c schemes.c supervisor.c threads.c tolerance.c trial.c trial_call.c
    values.c verdict.c worker.c
)
target_link_libraries(tenon-cli PRIVATE Threads::Threads m)

# Rows of these tables leave off the columns that they do not need.
set_source_files_properties(recipes.c tolerance.c TARGET_DIRECTORY tenon-cli
    PROPERTIES COMPILE_OPTIONS -Wno-missing-field-initializers)
