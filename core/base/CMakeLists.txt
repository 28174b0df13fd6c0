target_sources(tenon PRIVATE
    arena.c dtype.c elements.c error.c half.c layout.c lock.c log.c minifloat.c number.c op_table.c
    scalar.c scheme.c shape.c spelling.c switches.c thread.c version.c
    platform/cgroup.c platform/environment.c platform/own_paths.c platform/shared_object.c
    platform/system.c platform/thread_local.c)
