# Only xxHash's header is used, so nothing more is linked.
pkg_check_modules(XXHASH REQUIRED libxxhash>=0.8)
target_include_directories(tenon SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})

target_sources(tenon PRIVATE
    cache_file.c cache_folder.c digest.c group_key.c
    eager_groups.c eager_kernels.c one_node.c)
