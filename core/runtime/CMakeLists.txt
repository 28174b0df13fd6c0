# Devices and their memory.
target_sources(tenon PRIVATE
    cache.c custom_ops.c device.c guards.c health.c kernels.c memory.c plugin_table.c policy.c storage.c
    transfer.c
    twin.c)

# The config, the loader and the choice of a device.
target_sources(tenon PRIVATE
    config/config.c config/device_spec.c config/ini_file.c config/paths.c config/references.c
    config/schema.c config/sources.c config/text.c config/text_file.c config/value.c
    arena.c backend.c choice.c default_runtime.c host_services.c library.c library_file.c loader.c
    runtime.c)
