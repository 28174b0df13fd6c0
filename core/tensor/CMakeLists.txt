target_sources(tenon PRIVATE
    accessors.c bridge.c copy.c create.c handle.c io.c mismatch.c options.c primitive.c scope.c
    spares.c staging.c wrap.c)
