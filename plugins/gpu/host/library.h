/* A vendor's shared library, opened at run time so that the plugin loads without it. */
#ifndef GPU_LIBRARY_H
#define GPU_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

/* A list of a library's functions, under these two macros, makes a struct of pointers with the
 * types that the vendor's header gives, and the names to fill it from. Both follow the header's own
 * renaming, such as cuMemAlloc to cuMemAlloc_v2. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define GPU_FUNCTION_POINTER(name) __typeof__(name) *name;
#define GPU_FUNCTION_NAME(name) GPU_QUOTE(name),
#define GPU_QUOTE(text) #text
#define GPU_QUOTE_VALUE(macro) GPU_QUOTE(macro)

typedef struct gpu_reason {
    char text[512];
} gpu_reason;

/* Opens the first of `paths` that will open, for good. The list ends with NULL. If none does, the
 * result is NULL, with the first one's reason. */
void *gpu_library_open(const char *const *paths, gpu_reason *why);

/* Fills a struct of function pointers from `names`, which ends with NULL. */
bool gpu_library_bind(void *library, const char *const *names, void *table, gpu_reason *why);

#endif
