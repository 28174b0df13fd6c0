target_sources(tenon PRIVATE
    default_runtime.c runtime.c
    device/custom_ops.c device/device.c device/graph_backend.c device/guards.c device/hardware.c device/health.c
    device/kernel_table.c device/kernels.c device/open.c device/policy.c device/precision.c device/stream.c
    device/contents.c device/dtypes.c device/events.c device/marks.c device/twin.c device/views.c
    loader/backend.c loader/choice.c loader/host_services.c loader/isolation.c loader/library.c
    loader/loader.c loader/plugin_table.c
    loader/exit_calls.c loader/op_search.c loader/options.c loader/plugin_services.c
    log.c
    memory/allocator.c memory/attachments.c memory/cache.c memory/declarations.c
    memory/ledger.c memory/sharing.c memory/storage.c memory/transfer.c)
