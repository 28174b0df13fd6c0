/* Runs a test's body on several ranks, which are threads. */
#ifndef TESTS_COLLECTIVE_RANKS_H
#define TESTS_COLLECTIVE_RANKS_H

#include "engine.h"
#include "support/expect.h"
#include "support/sandbox.h"

#define THREADS_LIBRARY BUILD_DIR "/tests/libtenon-threads.so"

typedef struct rank {
    tn_communicator *world;
    tn_device *device;
    int32_t number, count;
} rank;

/* A runtime with these keys of [tenon], and the backends cpu, quad, npu, half and capturing. */
tn_runtime *ranks_runtime(const char *keys);

/* Each rank has that device, with the engine as a library. On "quad" each has its own device, with
 * the backend's engine, and on "cpu/" its own stream of the CPU. */
void ranks_run(const char *device, const char *keys, int32_t count, void (*body)(rank *self));

/* What the engine of that device's ranks has counted. */
call_counts *counts_on(const char *device);

/* cmocka's assertions are for the main thread. These end the body of a rank, and fail its test. */
_Noreturn void rank_fail(const char *file, int line, const char *what);
#define hold(condition) ((condition) ? (void)0 : rank_fail(__FILE__, __LINE__, #condition))
#define hold_ok(call) hold((call) == TN_OK)
#define hold_error(has_failed, status, part)                                                       \
    (tn_clear_error(), hold((has_failed) && is_last_error(status, part)))

bool is_last_error(tn_status status, const char *part);

/* A tensor of the rank's with these values, and whether a tensor has that shape and those values.
 */
tn_tensor *tensor_of(const rank *self, tn_dtype dtype, tn_shape shape, const float *values);
bool has_values(const tn_tensor *tensor, tn_shape shape, const float *values);
#define VALUES(...) ((const float[]){__VA_ARGS__})

#endif
