target_sources(tenon PRIVATE
    dtype.c error.c log.c spelling.c version.c)
