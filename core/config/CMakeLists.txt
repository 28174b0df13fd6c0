target_sources(tenon PRIVATE
    config.c device_spec.c ini_file.c paths.c reading.c references.c schema.c section_header.c
    sources.c text.c text_file.c value.c
    discovery/drop_ins.c discovery/install_trees.c discovery/plugin_search.c discovery/registry.c)
