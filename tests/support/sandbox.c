#include "support/sandbox.h"
#include "support/expect.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct kept_path {
    struct kept_path *next;
    char text[];
} kept_path;

static char root[512];
static pid_t owner;
static kept_path *paths;

__attribute__((constructor)) static void open_sandbox(void)
{
    static const char *const variables[] = {"TENON_CONFIG",        "TENON_DEVICE",
                                            "TENON_FALLBACK",      "TENON_LAYERS",
                                            "TENON_LOG",           "TENON_BACKENDS_PATH",
                                            "TENON_COMPILE_CACHE", "TENON_PRECISION",
                                            "TENON_COLLECTIVES",   "TENON_COLLECTIVE_TIMEOUT"};
    const char *temporary = getenv("TMPDIR");
    snprintf(root, sizeof root, "%s/tenon-test-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(root)) {
        perror(root);
        exit(1);
    }
    owner = getpid();
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        unsetenv(variables[i]);
    }
    setenv("XDG_CONFIG_HOME", root, 1);
    setenv("XDG_CACHE_HOME", sandbox_path("cache"), 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

__attribute__((destructor)) static void close_sandbox(void)
{
    if (getpid() == owner) {
        nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    }
}

const char *sandbox_path(const char *name)
{
    size_t bytes = strlen(root) + strlen(name) + 2;
    kept_path *path = malloc(sizeof *path + bytes);
    require(path);
    snprintf(path->text, bytes, "%s/%s", root, name);
    path->next = paths;
    paths = path;
    for (char *slash = path->text + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path->text, 0700);
        *slash = '/';
    }
    return path->text;
}

const char *sandbox_write(const char *name, const void *data, size_t bytes)
{
    const char *path = sandbox_path(name);
    FILE *file = fopen(path, "wb");
    require(file);
    require(fwrite(data, 1, bytes, file) == bytes);
    require(fclose(file) == 0);
    return path;
}

__attribute__((format(printf, 2, 0))) static const char *
write_formatted(const char *name, const char *format, va_list arguments)
{
    char *text = NULL;
    require(vasprintf(&text, format, arguments) >= 0);
    const char *path = sandbox_write(name, text, strlen(text));
    free(text);
    return path;
}

const char *sandbox_printf(const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *path = write_formatted(name, format, arguments);
    va_end(arguments);
    return path;
}

tn_runtime *sandbox_runtime(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *path = write_formatted("runtime.ini", format, arguments);
    va_end(arguments);
    return tn_runtime_open(path);
}
