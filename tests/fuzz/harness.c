#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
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

static void discard(void *context, tn_log_level level, const char *message)
{
    (void)context, (void)level, (void)message;
}

tn_runtime *mock_runtime(void)
{
    static const char text[] =
        "[tenon]\ndiscover = false\n[backend.m]\ndevices = 3\nlibrary = " MOCK_PLUGIN;
    static tn_runtime *runtime;
    if (!runtime) {
        tn_set_log_callback(discard, NULL);
        runtime = tn_runtime_open(file_with(text, sizeof text - 1, "", 0));
        insist(runtime);
    }
    return runtime;
}
