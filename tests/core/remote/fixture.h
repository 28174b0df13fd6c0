/* What the core's tests run in: a runtime with the CPU and the remote backend, and a scope. */
#ifndef TESTS_FIXTURE_H
#define TESTS_FIXTURE_H

#include "core/remote/remote.h"
#include "support/expect.h"
#include "support/sandbox.h"
#include "support/settings.h"

#include <string.h>

#define REMOTE_SECTION "[backend.remote]\nlibrary = " BUILD_DIR "/tests/libremote.so\n"

extern tn_runtime *runtime;
extern tn_device *cpu, *remote;
extern remote_state *seen;

/* Starts afresh, with these lines in the [tenon] section and after the remote one's header. */
void fixture_open(const char *tenon_lines, const char *remote_lines);

/* cmocka's fixtures. Closing fails if a buffer leaked, or the core broke a promise of the ABI. */
int fixture_set_up(void **state);
int fixture_tear_down(void **state);

#define FIXTURE_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)

#define ON(where, type) TN_OPTIONS(.device = (where), .dtype = (type))
#define VALUES(...) (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__}))

/* A vector: vector_of(cpu, TN_F32, VALUES(1, 2, 3)). */
tn_tensor *vector_of(tn_device *device, tn_dtype dtype, const double *values, size_t count);

/* 0, 1, 2 and so on, in this shape. */
tn_tensor *counting(tn_device *device, tn_dtype dtype, tn_shape shape);

/* Runs an op by name; `attributes` are words between spaces. Gives its first output. */
tn_tensor *by_name(const char *name, const tn_tensor *const *inputs, int32_t count,
                   const char *attributes);

#define INPUTS(...)                                                                                \
    (const tn_tensor *[]){__VA_ARGS__}, (int32_t)COUNT_OF(((const tn_tensor *[]){__VA_ARGS__}))

/* One leaf's gradient, or NULL. */
tn_tensor *gradient_of(const tn_tensor *loss, const tn_tensor *leaf);

/* The address of the first element of a contiguous tensor on the CPU. */
const void *address_of(const tn_tensor *tensor);

#define assert_values(tensor, ...) expect_values(tensor, VALUES(__VA_ARGS__), __FILE__, __LINE__)
#define assert_same(a, b) expect_same(a, b, __FILE__, __LINE__)
#define assert_shape(tensor, shape) expect_shape(tensor, shape, __FILE__, __LINE__)

/* Exactly these values; the same dtype, shape and bits, on any devices; this shape. */
void expect_values(const tn_tensor *tensor, const double *values, size_t count, const char *file,
                   int line);
void expect_same(const tn_tensor *a, const tn_tensor *b, const char *file, int line);
void expect_shape(const tn_tensor *tensor, tn_shape shape, const char *file, int line);

#endif
