#include "config/paths.h"
#include "base/error.h"
#include "base/platform/environment.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

int path_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) : 0;
}

bool path_starts_at_home(const char *path)
{
    return strncmp(path, "~/", 2) == 0;
}

bool path_is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static char *make_absolute(arena *memory, const char *path, const char *file)
{
    if (*path == '/') {
        return arena_copy(memory, path);
    }
    while (strncmp(path, "./", 2) == 0) {
        path += 2;
    }
    if (file) {
        return arena_printf(memory, "%.*s/%s", path_folder_length(file), file, path);
    }
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder)) {
        return fail_null(TN_ERR_CONFIG, "%s: cannot find the working directory: %s", path,
                         strerror(errno));
    }
    return arena_printf(memory, "%s/%s", folder[1] ? folder : "", path);
}

char *path_resolve(arena *memory, const char *path, const char *file)
{
    const char *home = path_starts_at_home(path) ? environment_value("HOME") : NULL;
    return home && *home == '/' ? arena_printf(memory, "%s%s", home, path + 1)
                                : make_absolute(memory, path, file);
}

char *path_of_folder(arena *memory, const char *folder)
{
    if (!folder || !*folder) {
        return fail_null(TN_ERR_INVALID_ARGUMENT, "expected the path of a folder, got %s",
                         folder ? "an empty string" : "NULL");
    }
    struct stat facts;
    if (stat(folder, &facts) != 0) {
        return fail_null(TN_ERR_CONFIG, "%.400s: cannot read the drop-in folder: %s", folder,
                         strerror(errno));
    }
    if (!S_ISDIR(facts.st_mode)) {
        return fail_null(TN_ERR_CONFIG, "%s: expected a folder of drop-ins, got a file", folder);
    }
    char *path = make_absolute(memory, folder, NULL);
    for (size_t end = path ? strlen(path) : 0; end > 1 && path[end - 1] == '/'; end--) {
        path[end - 1] = '\0';
    }
    return path;
}

tn_status path_of_user(arena *memory, const char *variable, const char *usual, const char *name,
                       const char **path)
{
    const char *xdg = environment_value(variable);
    const char *home = environment_value("HOME");
    *path = NULL;
    if (xdg && *xdg == '/') {
        *path = arena_printf(memory, "%s/%s", xdg, name);
    } else if (home && *home == '/') {
        *path = arena_printf(memory, "%s/%s/%s", home, usual, name);
    } else {
        return TN_OK;
    }
    return *path ? TN_OK : failed();
}

int path_make_folders(const char *folder)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s", folder) >= (int)sizeof path) {
        return ENAMETOOLONG;
    }
    int error = 0;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        error = mkdir(path, S_IRWXU) == 0 || errno == EEXIST || error ? error : errno;
        *slash = '/';
    }
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST ? 0 : (error ? error : errno);
}

void path_drop_parents(char *path)
{
    for (char *up = NULL; *path == '/' && (up = strstr(path, "/../"));) {
        *up = '\0';
        memmove(path + path_folder_length(path), up + 3, strlen(up + 3) + 1);
    }
}

link_chain link_chain_begin(const char *path)
{
    link_chain chain = {.links = 0};
    snprintf(chain.path, sizeof chain.path, "%s", path);
    return chain;
}

bool link_chain_next(link_chain *chain)
{
    char target[PATH_MAX];
    ssize_t length = readlink(chain->path, target, sizeof target);
    if (length <= 0 || ++chain->links > MAX_LINKS) {
        return false;
    }
    bool has_folder = target[0] != '/' && strchr(chain->path, '/');
    int kept = has_folder ? path_folder_length(chain->path) + 1 : 0;
    if (kept + length >= PATH_MAX) {
        return false;
    }
    memcpy(chain->path + kept, target, (size_t)length);
    chain->path[kept + length] = '\0';
    return true;
}
