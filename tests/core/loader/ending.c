/* A program that opens the device `a` and ends in the way that its second argument names. It loads
 * libtenon, its first argument, by hand, so that it can unload it too. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tenon/plugin_services.h>
#include <tenon/tenon.h>
#include <unistd.h>

static void *library;
static tn_runtime *runtime;

#define CALL(function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

static void release(void)
{
    CALL(tn_runtime_release, runtime);
}

static void *compute(void *device)
{
    for (;;) {
        const tn_options options = {.size = sizeof options, .device = device};
        CALL(tn_release, CALL(tn_zeros, TN_SHAPE(64), &options));
    }
    return NULL;
}

static void *release_during_the_call(void *unused)
{
    while (fcntl(STDIN_FILENO, F_GETFD) >= 0) {
        usleep(1000);
    }
    release();
    return unused;
}

static pthread_t other;

static void join_other(void)
{
    pthread_join(other, NULL);
}

/* The words are a name, a detail and a row, for a mark and for a span of 1.5 microseconds. */
static void add_events(tn_backend *backend, char **words)
{
    const tn_plugin_services *services = CALL(tn_backend_extension, backend, "served.services");
    for (; words[0] && words[1] && words[2]; words += 3) {
        tn_trace_event event = {.size = sizeof event, .name = words[0], .detail = words[1]};
        services->add_trace_event(backend, &event);
        event.row = words[2];
        event.start_ns = services->trace_clock(backend);
        event.end_ns = event.start_ns + 1500;
        services->add_trace_event(backend, &event);
    }
}

static bool is(const char *way, const char *name)
{
    return strcmp(way, name) == 0;
}

int main(int count, char **words)
{
    const char *way = count > 2 ? words[2] : "";
    library = dlopen(words[1], RTLD_NOW);
    if (!library || (is(way, "release_later") && atexit(release) != 0) ||
        (is(way, "release_meanwhile") && atexit(join_other) != 0)) {
        return EXIT_FAILURE;
    }
    for (int i = 0; is(way, "many") && i < 300; i++) {
        runtime = CALL(tn_runtime_open, NULL);
        CALL(tn_runtime_device, runtime, "quiet");
        release();
    }
    runtime = CALL(tn_runtime_open, NULL);
    tn_device *device = CALL(tn_runtime_device, runtime, "a");
    if (!device) {
        return EXIT_FAILURE;
    }
    add_events(CALL(tn_device_backend, device), words + 3);
    if (is(way, "release")) {
        release();
    } else if (is(way, "second")) {
        CALL(tn_runtime_backend, runtime, "b");
    } else if (is(way, "dlclose")) {
        dlclose(library);
    } else if (is(way, "fork") && fork() != 0) {
        wait(NULL);
    } else if (is(way, "compute")) {
        pthread_create(&other, NULL, compute, device);
        usleep(20000);
    } else if (is(way, "release_meanwhile")) {
        pthread_create(&other, NULL, release_during_the_call, NULL);
    }
    return EXIT_SUCCESS;
}
