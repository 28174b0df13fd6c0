#include "harness.h"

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

static void discard(void *context, tn_log_level level, const char *message)
{
    (void)context, (void)level, (void)message;
}

#define MOCK_SECTION "[backend.m]\ndevices = 3\nlibrary = " MOCK_PLUGIN "\n"

static tn_runtime *open_once(tn_runtime **runtime, const char *text)
{
    if (!*runtime) {
        tn_set_log_callback(discard, NULL);
        *runtime = tn_runtime_open(file_with(text, strlen(text), "", 0));
        insist(*runtime);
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
