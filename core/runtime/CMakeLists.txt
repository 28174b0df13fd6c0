target_sources(tenon PRIVATE
    default_runtime.c runtime.c
    device/custom_ops.c device/device.c device/guards.c device/health.c device/kernels.c
    device/policy.c device/twin.c
    loader/backend.c loader/choice.c loader/host_services.c loader/library.c
    loader/loader.c loader/plugin_table.c
    log.c
    memory/cache.c memory/memory.c memory/storage.c memory/transfer.c)
