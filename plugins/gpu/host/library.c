#include "host/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

void *gpu_library_open(const char *const *paths, gpu_reason *why)
{
    for (const char *const *path = paths; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW | RTLD_LOCAL);
        if (library) {
            return library;
        }
        const char *error = dlerror();
        if (path == paths) {
            snprintf(why->text, sizeof why->text, "%s", error ? error : *path);
        }
    }
    return NULL;
}

bool gpu_library_bind(void *library, const char *const *names, void *table, gpu_reason *why)
{
    for (size_t i = 0; names[i]; i++) {
        void *function = dlsym(library, names[i]);
        if (!function) {
            snprintf(why->text, sizeof why->text, "it has no function %s", names[i]);
            return false;
        }
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
    }
    return true;
}
