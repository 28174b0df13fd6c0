target_sources(tenon PRIVATE
    config.c device_spec.c ini_file.c install_trees.c paths.c plugin_search.c references.c
    registry.c schema.c sources.c text.c text_file.c value.c)
