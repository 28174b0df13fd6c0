target_sources(tenon PRIVATE
    accessors.c create.c freeze.c handle.c handle_pool.c mismatch.c narrowed.c options.c overlap.c
    quantized.c scope.c version.c
    copy/bytes.c copy/copy.c copy/lend.c copy/read_write.c copy/staging.c copy/to_device.c
    exchange/bridge.c exchange/dlpack.c exchange/dlpack_export.c exchange/dlpack_import.c
    exchange/host_buffer.c exchange/host_tensor.c exchange/primitive.c exchange/wrap.c
    exchange/async_copy.c exchange/pinned.c
    options_intern.c order.c
    print/number_style.c print/print.c)
