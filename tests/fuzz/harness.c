#include "harness.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void give_up(const char *condition)
{
    fprintf(stderr, "expected %s; the last error is: %s\n", condition, tn_last_error());
    abort();
}

const char *file_with(const void *head, size_t head_size, const void *tail, size_t tail_size)
{
    static int file = -1;
    static char path[32];
    if (file < 0) {
        file = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    insist(ftruncate(file, 0) == 0 && pwrite(file, head, head_size, 0) == (ssize_t)head_size &&
           pwrite(file, tail, tail_size, (off_t)head_size) == (ssize_t)tail_size);
    return path;
}

static char folder[MOST_PATH / 2];

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void remove_folder(void)
{
    remove_tree(folder);
}

const char *path_in_folder(const char *name)
{
    static char path[MOST_PATH];
    if (!*folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/tenon-fuzz-XXXXXX", parent ? parent : "/tmp");
        insist(mkdtemp(folder) && atexit(remove_folder) == 0);
    }
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

/* It writes over the old bytes, since ext4 flushes a file that was emptied when it is closed. */
const char *file_in_folder(const char *name, const void *data, size_t size)
{
    const char *path = path_in_folder(name);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    insist(file >= 0 && write(file, data, size) == (ssize_t)size &&
           ftruncate(file, (off_t)size) == 0 && close(file) == 0);
    return path;
}

static void discard(void *context, tn_log_level level, const char *message)
{
    (void)context, (void)level, (void)message;
}

tn_runtime *runtime_with(const char *config)
{
    tn_set_log_callback(discard, NULL);
    tn_runtime *runtime = tn_runtime_open(file_with(config, strlen(config), "", 0));
    insist(runtime);
    return runtime;
}

#define MOCK_SECTION "[backend.m]\ndevices = 3\nlibrary = " MOCK_PLUGIN "\n"

static tn_runtime *open_once(tn_runtime **runtime, const char *text)
{
    if (!*runtime) {
        *runtime = runtime_with(text);
    }
    return *runtime;
}

tn_runtime *mock_runtime(void)
{
    static tn_runtime *runtime;
    return open_once(&runtime, "[tenon]\ndiscover = false\n" MOCK_SECTION);
}

tn_runtime *computing_runtime(void)
{
    static tn_runtime *runtime;
    return open_once(&runtime,
                     "[tenon]\ndiscover = false\n" MOCK_SECTION "[backend.cpu]\nthreads = 1\n"
                     "[device.cpu]\nmemory_limit = 1MiB\n[device.m]\nmemory_limit = 1MiB\n");
}

int choose(choices *input, size_t count)
{
    return input->at < input->end ? (int)(*input->at++ % count) : 0;
}

int64_t choose_size(choices *input)
{
    static const int64_t odd[] = {-1,        -2,        -3,        17,        33,        65,
                                  INT32_MAX, 1LL << 31, 1LL << 32, 1LL << 62, INT64_MAX, INT64_MIN};
    int pick = choose(input, 256);
    return pick < 208 ? pick % 5 : odd[pick % 12];
}
