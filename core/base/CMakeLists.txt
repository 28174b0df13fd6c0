target_sources(tenon PRIVATE
    arena.c error.c layout.c lock.c log.c op_table.c shape.c switches.c thread.c version.c
    platform/cgroup.c platform/environment.c platform/own_paths.c platform/shared_object.c
    platform/system.c platform/thread_local.c
    text/number.c text/spelling.c
    types/dtype.c types/elements.c types/half.c types/minifloat.c types/scalar.c types/scheme.c)
