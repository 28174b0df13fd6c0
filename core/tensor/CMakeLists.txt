target_sources(tenon PRIVATE
    accessors.c bridge.c copy.c create.c handle.c host_buffer.c host_tensor.c io.c mismatch.c
    number_style.c options.c primitive.c quantized.c scope.c spares.c staging.c text.c
    to_device.c wrap.c)

# DLPack.
target_sources(tenon PRIVATE dlpack.c dlpack_export.c dlpack_import.c)
