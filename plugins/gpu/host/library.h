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

/* Where a vendor's toolkit may be. The vendor's folder defines it. */
typedef struct gpu_toolkit {
    const char *variables[2]; /* of the environment, each of which may name its root */
    const char *built_with;   /* the library folder of the one that built the plugin, or "" */
    const char *usual_root;
} gpu_toolkit;

extern const gpu_toolkit gpu_this_toolkit;

/* Opens one of the toolkit's libraries, for good. `paths` ends with NULL. A name without a slash is
 * sought in these places, in order:
 *
 *   1. among the loaded libraries, and on LD_LIBRARY_PATH;
 *   2. in the toolkits that the environment names, unless the program has raised privileges;
 *   3. in the toolkit that built the plugin, if root, the user or the plugin's owner owns the file;
 *   4. wherever the system's loader looks, which is also when a path with a slash is tried;
 *   5. under the usual root.
 *
 * If none opens, the result is NULL, with the first failure's reason. */
void *gpu_library_open(const char *const *paths, gpu_reason *why);

/* Whether the user has chosen a library of this name, by one of the first two ways. */
bool gpu_library_is_chosen(const char *name);

/* Makes a path of at most PATH_MAX bytes, and tells whether it names something readable. */
__attribute__((format(printf, 2, 3))) bool gpu_find_file(char *path, const char *format, ...);

/* Fills a struct of function pointers from `names`, which ends with NULL. */
bool gpu_library_bind(void *library, const char *const *names, void *table, gpu_reason *why);

#endif
