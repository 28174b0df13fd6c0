#include "ranks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { MOST_RANKS = 4, MOST_VALUES = 64 };

typedef struct job {
    pthread_t thread;
    rank rank;
    tn_communicator_options options;
    void (*body)(rank *self);
    jmp_buf end;
    char failure[2048];
} job;

static _Thread_local job *own_job;

tn_runtime *ranks_runtime(const char *keys)
{
    const char *tests = BUILD_DIR "/tests";
    return sandbox_runtime("[tenon]\ndiscover = false\nfallback = allow\ncompile_cache = none\n%s\n"
                           "[backend.cpu]\nthreads = 1\n"
                           "[backend.quad]\nlibrary = %s/libtenon-quad.so\n"
                           "[backend.half]\nlibrary = %s/libtenon-half.so\ndtype = bf16\n"
                           "[device.half]\nprecision = reduced\n"
                           "[backend.capturing]\nlibrary = %s/libtenon-capturing.so\n"
                           "[backend.npu]\nlibrary = %s/libtenon-npu.so\ndtypes = all\n"
                           "launch_us = 0\ncompile_us = 0\n",
                           keys, tests, tests, tests, tests);
}

call_counts *counts_on(const char *device)
{
    bool is_own = strcmp(device, "quad") == 0;
    void *library =
        dlopen(is_own ? BUILD_DIR "/tests/libtenon-quad.so" : THREADS_LIBRARY, RTLD_NOW);
    require(library);
    return dlsym(library, "threads_counts");
}

void rank_fail(const char *file, int line, const char *what)
{
    snprintf(own_job->failure, sizeof own_job->failure, "%s:%d: on rank %d of %s: %s: %s", file,
             line, own_job->rank.number, tn_device_name(own_job->rank.device), what,
             tn_last_error());
    longjmp(own_job->end, 1);
}

static void *run_job(void *argument)
{
    job *self = own_job = argument;
    tn_scope *scope = tn_scope_begin();
    if (!setjmp(self->end)) {
        hold(self->rank.world = tn_communicator_new(self->rank.device, &self->options));
        self->body(&self->rank);
    }
    tn_scope_end(scope);
    tn_communicator_release(self->rank.world);
    return NULL;
}

void ranks_run(const char *device, const char *keys, int32_t count, void (*body)(rank *self))
{
    bool is_own = strcmp(device, "quad") == 0;
    bool has_views = strcmp(device, "cpu/") == 0;
    char text[1024];
    snprintf(text, sizeof text, "collectives = %s\n%s%s", is_own ? "auto" : THREADS_LIBRARY,
             strstr(keys, "collective_timeout") ? "" : "collective_timeout = 30\n", keys);
    tn_runtime *runtime = ranks_runtime(text);
    tn_device *first = tn_runtime_device(runtime, has_views ? "cpu" : device);
    tn_communicator_id id;
    assert_ok(tn_communicator_make_id(first, NULL, &id));
    job jobs[MOST_RANKS];
    for (int32_t i = 0; i < count; i++) {
        tn_device *own = is_own ? tn_backend_device(tn_device_backend(first), i) : first;
        jobs[i] =
            (job){.rank = {.device = has_views ? tn_device_new_stream(own) : own,
                           .number = i,
                           .count = count},
                  .options = {sizeof jobs->options, .id = &id, .rank = i, .rank_count = count},
                  .body = body};
        require(pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]) == 0);
    }
    bool has_failed = false;
    for (int32_t i = 0; i < count; i++) {
        pthread_join(jobs[i].thread, NULL);
        if (*jobs[i].failure) {
            print_error("%s\n", jobs[i].failure);
            has_failed = true;
        }
    }
    tn_runtime_release(runtime);
    require(!has_failed);
}

bool is_last_error(tn_status status, const char *part)
{
    return tn_last_status() == status && strstr(tn_last_error(), part);
}

static tn_device *host_of(tn_device *device)
{
    return tn_runtime_device(tn_backend_runtime(tn_device_backend(device)), "cpu");
}

tn_tensor *tensor_of(const rank *self, tn_dtype dtype, tn_shape shape, const float *values)
{
    size_t bytes = sizeof *values;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        bytes *= (size_t)shape.dims[axis];
    }
    tn_tensor *given = tn_from_bytes(values, bytes, shape,
                                     TN_OPTIONS(.device = host_of(self->device), .dtype = TN_F32));
    return tn_to_device(tn_cast(given, dtype), self->device);
}

bool has_values(const tn_tensor *tensor, tn_shape shape, const float *values)
{
    float got[MOST_VALUES];
    tn_tensor *read =
        tensor ? tn_cast(tn_to_device(tensor, host_of(tn_tensor_device(tensor))), TN_F32) : NULL;
    tn_shape own = tn_tensor_shape(read);
    size_t bytes = tn_tensor_bytes(read);
    return read && own.rank == shape.rank &&
           memcmp(own.dims, shape.dims, (size_t)shape.rank * sizeof *own.dims) == 0 &&
           bytes <= sizeof got && tn_to_bytes(read, got, bytes) == TN_OK &&
           memcmp(got, values, bytes) == 0;
}
