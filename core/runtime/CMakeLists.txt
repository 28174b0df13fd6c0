target_sources(tenon PRIVATE
    default_runtime.c log.c runtime.c
    device/contents.c device/custom_ops.c device/device.c device/dtypes.c device/graph_backend.c
    device/guards.c device/hardware.c device/health.c device/kernel_table.c device/kernels.c
    device/open.c device/policy.c device/precision.c device/twin.c
    loader/backend.c loader/choice.c loader/exit_calls.c loader/host_services.c loader/isolation.c
    loader/library.c loader/loader.c loader/op_search.c loader/options.c loader/plugin_services.c
    loader/plugin_table.c
    memory/allocator.c memory/attachments.c memory/cache.c memory/declarations.c memory/ledger.c
    memory/sharing.c memory/storage.c memory/transfer.c
    stream/events.c stream/views.c stream/marks.c stream/stream.c)
