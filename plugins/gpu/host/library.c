#include "host/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __aarch64__
#define MACHINE "aarch64"
#define CUDA_MACHINE "sbsa"
#else
#define MACHINE "x86_64"
#define CUDA_MACHINE MACHINE
#endif

typedef enum place {
    IN_PROCESS,
    IN_FIRST_VARIABLE,
    IN_SECOND_VARIABLE,
    IN_BUILD_TOOLKIT,
    IN_SYSTEM,
    IN_USUAL_ROOT,
    PLACE_COUNT
} place;

bool gpu_find_file(char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return length >= 0 && length < PATH_MAX && access(path, R_OK) == 0;
}

static bool is_loaded_or_on_library_path(const char *name)
{
    char path[PATH_MAX];
    for (const char *folder = secure_getenv("LD_LIBRARY_PATH"); folder && *folder;) {
        const int length = (int)strcspn(folder, ":;");
        if (gpu_find_file(path, "%.*s/%s", length, folder, name)) {
            return true;
        }
        folder += length + (folder[length] != '\0');
    }
    void *loaded = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    if (loaded) {
        dlclose(loaded);
    }
    return loaded != NULL;
}

/* A relative root is ignored, so that nothing is loaded from the working directory. */
static bool find_under(const char *root, const char *name, char path[PATH_MAX])
{
    static const char *const folders[] = {"lib64", "lib", ("lib/" MACHINE "-linux-gnu"),
                                          ("targets/" CUDA_MACHINE "-linux/lib")};
    for (size_t i = 0; root && root[0] == '/' && i < sizeof folders / sizeof folders[0]; i++) {
        if (gpu_find_file(path, "%s/%s/%s", root, folders[i], name)) {
            return true;
        }
    }
    return false;
}

/* The plugin may have come from another machine, and here anyone may have made that folder. The
 * entry is checked, and what it links to. */
static bool has_trusted_owner(const char *path)
{
    Dl_info self;
    struct stat plugin, found[2];
    if (!dladdr(&gpu_this_toolkit, &self) || stat(self.dli_fname, &plugin) != 0) {
        plugin.st_uid = 0;
    }
    bool trusted = lstat(path, &found[0]) == 0 && stat(path, &found[1]) == 0;
    for (int i = 0; i < 2 && trusted; i++) {
        const uid_t owner = found[i].st_uid;
        trusted = owner == 0 || owner == geteuid() || owner == plugin.st_uid;
    }
    return trusted;
}

/* What to give dlopen for a library in one place, or NULL if it is not there. */
static const char *locate(place where, const char *name, char path[PATH_MAX])
{
    const gpu_toolkit *toolkit = &gpu_this_toolkit;
    if (where == IN_SYSTEM || strchr(name, '/')) {
        return where == IN_SYSTEM ? name : NULL;
    }
    if (where == IN_PROCESS) {
        return is_loaded_or_on_library_path(name) ? name : NULL;
    }
    if (where == IN_BUILD_TOOLKIT) {
        const bool found = toolkit->built_with[0] == '/' &&
                           gpu_find_file(path, "%s/%s", toolkit->built_with, name);
        return found && has_trusted_owner(path) ? path : NULL;
    }
    const char *root = where == IN_USUAL_ROOT
                           ? toolkit->usual_root
                           : secure_getenv(toolkit->variables[where - IN_FIRST_VARIABLE]);
    return find_under(root, name, path) ? path : NULL;
}

bool gpu_library_is_chosen(const char *name)
{
    char path[PATH_MAX];
    return locate(IN_PROCESS, name, path) || locate(IN_FIRST_VARIABLE, name, path) ||
           locate(IN_SECOND_VARIABLE, name, path);
}

void *gpu_library_open(const char *const *paths, gpu_reason *why)
{
    bool has_failed = false;
    for (place where = IN_PROCESS; where < PLACE_COUNT; where++) {
        for (const char *const *name = paths; *name; name++) {
            char path[PATH_MAX];
            const char *found = locate(where, *name, path);
            void *library = found ? dlopen(found, RTLD_NOW | RTLD_LOCAL) : NULL;
            if (library) {
                return library;
            }
            const char *error = found ? dlerror() : NULL;
            if (found && !has_failed) {
                snprintf(why->text, sizeof why->text, "%s", error ? error : *name);
                has_failed = true;
            }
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
