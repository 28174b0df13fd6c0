target_sources(tenon PRIVATE
    config.c device_spec.c ini_file.c paths.c references.c schema.c sources.c text.c text_file.c
    value.c)
