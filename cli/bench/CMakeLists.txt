target_sources(tenon-cli PRIVATE command.c rows.c timing.c)

# Rows of this table leave off the columns that they do not need.
set_source_files_properties(rows.c TARGET_DIRECTORY tenon-cli
    PROPERTIES COMPILE_OPTIONS -Wno-missing-field-initializers)
