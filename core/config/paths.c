#include "config/paths.h"
#include "base/error.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char library_file[PATH_MAX];

/* The dynamic linker's name for this library can be relative, so it is resolved before the program
 * can change its working directory. */
__attribute__((constructor)) static void find_library_file(void)
{
    Dl_info library;
    if (!library_file[0] && dladdr(library_file, &library) &&
        !realpath(library.dli_fname, library_file)) {
        library_file[0] = '\0';
    }
}

/* The length of the folder that is `levels` above an absolute path; 0 for the root. */
static int folder_length(const char *path, int levels)
{
    size_t length = strlen(path);
    for (; levels > 0 && length > 0; levels--) {
        const char *slash = memrchr(path, '/', length);
        length = slash ? (size_t)(slash - path) : 0;
    }
    return (int)length;
}

static char *path_near_library(arena *memory, int levels, const char *folder, const char *name)
{
    if (!library_file[0]) {
        return fail_null(TN_ERR_CONFIG, "cannot find the folder that libtenon was loaded from");
    }
    return arena_printf(memory, "%.*s/%s%s", folder_length(library_file, levels), library_file,
                        folder, name);
}

const char *environment_value(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

char *path_in_tree(arena *memory, const char *relative)
{
    return path_near_library(memory, 2, "", relative);
}

char *path_of_plugin(arena *memory, const char *name)
{
    return path_near_library(memory, 1, "tenon/", name);
}

char *path_resolve(arena *memory, const char *path, const char *file)
{
    const char *home = environment_value("HOME");
    if (strncmp(path, "~/", 2) == 0 && home && *home == '/') {
        return arena_printf(memory, "%s%s", home, path + 1);
    }
    if (*path == '/') {
        return arena_copy(memory, path);
    }
    while (strncmp(path, "./", 2) == 0) {
        path += 2;
    }
    if (file) {
        return arena_printf(memory, "%.*s/%s", folder_length(file, 1), file, path);
    }
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder)) {
        return fail_null(TN_ERR_CONFIG, "%s: cannot find the working directory: %s", path,
                         strerror(errno));
    }
    return arena_printf(memory, "%s/%s", folder[1] ? folder : "", path);
}
