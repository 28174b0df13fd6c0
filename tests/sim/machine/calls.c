/* What happens around every call: the lock, the counts, failures on demand, fork and exit. */
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "machine/machine.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool started[2], forked[2], shut_down[2];
static int start_milliseconds;
struct sim_launches sim_launched;

static struct {
    const char *function;
    int64_t count;
} counts[256];

static struct {
    char function[64];
    int64_t left;
    int code;
} failure;

static struct {
    char function[64];
    void (*action)(void *);
    void *argument;
    bool is_due;
} interlude;

void sim_misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("stand-in: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

void *sim_host_memory(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory) {
        sim_misuse("out of host memory");
    }
    return memory;
}

/* The vendors' headers rename functions, as cuMemAlloc to cuMemAlloc_v2. */
static bool is_named(const char *function, const char *name)
{
    const size_t length = name ? strlen(name) : 0;
    return length == 0 || (strncmp(function, name, length) == 0 &&
                           (function[length] == '\0' || strncmp(function + length, "_v", 2) == 0));
}

void sim_fail(const char *function, int64_t nth, int code)
{
    pthread_mutex_lock(&lock);
    snprintf(failure.function, sizeof failure.function, "%s", function ? function : "");
    failure.left = nth;
    failure.code = code;
    pthread_mutex_unlock(&lock);
}

void sim_after(const char *function, void (*action)(void *), void *argument)
{
    pthread_mutex_lock(&lock);
    snprintf(interlude.function, sizeof interlude.function, "%s", function);
    interlude.action = action;
    interlude.argument = argument;
    pthread_mutex_unlock(&lock);
}

void sim_start_slowly(int milliseconds)
{
    start_milliseconds = milliseconds;
}

int sim_failure_pending(void)
{
    return failure.left > 0;
}

int64_t sim_calls(const char *function)
{
    int64_t total = 0;
    for (size_t i = 0; counts[i].function; i++) {
        total += is_named(counts[i].function, function) ? counts[i].count : 0;
    }
    return total;
}

int64_t sim_graph_launches(void)
{
    return sim_launched.graphs;
}

int64_t sim_kernel_launches(void)
{
    return sim_launched.kernels;
}

__attribute__((destructor)) static void print_counts(void)
{
    if (getenv("TENON_SIM_COUNTS")) {
        fprintf(stderr, "launched: %" PRId64 " graphs, %" PRId64 " kernels\n", sim_graph_launches(),
                sim_kernel_launches());
    }
}

void sim_lock(void)
{
    pthread_mutex_lock(&lock);
}

void sim_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void sim_pause(void)
{
    sim_unlock();
    usleep(200);
    sim_lock();
}

static void after_fork(void)
{
    memcpy(forked, started, sizeof forked);
    pthread_mutex_init(&lock, NULL);
}

static void shut_cuda_down(void)
{
    shut_down[SIM_CUDA] = true;
}

static void shut_hip_down(void)
{
    shut_down[SIM_HIP] = true;
}

static void start(sim_vendor vendor)
{
    usleep((useconds_t)start_milliseconds * 1000);
    started[vendor] = true;
    if (pthread_atfork(NULL, NULL, after_fork) != 0 ||
        atexit(vendor == SIM_CUDA ? shut_cuda_down : shut_hip_down) != 0) {
        sim_misuse("out of host memory");
    }
}

int sim_begin_call(sim_vendor vendor, const char *function, sim_call_kind kind)
{
    pthread_mutex_lock(&lock);
    size_t slot = 0;
    while (counts[slot].function && counts[slot].function != function) {
        slot++;
    }
    counts[slot].function = function;
    counts[slot].count++;
    interlude.is_due = interlude.action && is_named(function, interlude.function);

    if (forked[vendor]) {
        if (kind != SIM_STARTS) {
            sim_misuse("%s was called after fork, where a real driver may hang", function);
        }
        return SIM_NOT_INITIALIZED;
    }
    if (shut_down[vendor]) {
        if (vendor == SIM_HIP) {
            sim_misuse("%s was called after the runtime shut down, where it may crash", function);
        }
        return SIM_DEINITIALIZED;
    }
    if (kind != SIM_RELEASES && failure.left > 0 && is_named(function, failure.function) &&
        --failure.left == 0) {
        return failure.code;
    }
    /* HIP starts itself on any call. */
    if (!started[vendor] && (kind == SIM_STARTS || vendor == SIM_HIP)) {
        start(vendor);
    }
    return started[vendor] ? SIM_OK : SIM_NOT_INITIALIZED;
}

void sim_end_call(const int *verdict)
{
    (void)verdict;
    void (*action)(void *) = interlude.is_due ? interlude.action : NULL;
    void *argument = interlude.argument;
    interlude.action = action ? NULL : interlude.action;
    pthread_mutex_unlock(&lock);
    if (action) {
        action(argument);
    }
}
