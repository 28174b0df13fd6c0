/* Seeded random operands in random layouts, for comparing a kernel with a plain loop. Tensors and
 * arrays last until the test ends, or until `forget_samples`. */
#ifndef TESTS_SAMPLES_H
#define TESTS_SAMPLES_H

#include "support/expect.h"

#define SAMPLE_TEST(name) cmocka_unit_test_setup_teardown(name, begin_samples, end_samples)
#define RUN_ON_EACH_ISA(tests) run_on_each_isa(tests, COUNT_OF(tests))
#define RUN_WITH_KEYS(keys, tests) run_with_keys(keys, tests, COUNT_OF(tests))

typedef struct sample {
    tn_tensor *tensor;
    const double *values; /* in row-major order */
} sample;

/* The four floats, then the eight ints. */
extern const tn_dtype numeric_dtypes[12];
#define FLOAT_DTYPES 4

/* Runs the tests with each instruction set of this machine as the default device, on 3 threads,
 * and once more on 16. Under an emulator it runs them with `baseline` alone, which on Arm differs
 * from `neon-dot` only in the products of bytes. */
int run_on_each_isa(const struct CMUnitTest *tests, size_t count);
/* Runs them once, with these lines in the section of the backend. */
int run_with_keys(const char *keys, const struct CMUnitTest *tests, size_t count);
int begin_samples(void **state);
int end_samples(void **state);
void forget_samples(void);

/* From `low` to `high`, both included. */
int64_t draw_int(int64_t low, int64_t high);

/* The value of a code without its sign, in a float format with that many bits after the point. */
float small_float(int code, int mantissa, int bias);

double *new_zeros(int64_t count);
double *values_of(const tn_tensor *tensor);

/* These values, rounded or wrapped to `dtype`: dense half of the time, else some view. */
sample sample_of(const double *values, tn_dtype dtype, tn_shape shape);

/* Whole numbers from `low` to `high`. Sums of their products are exact in any order. */
sample draw_sample(tn_dtype dtype, tn_shape shape, int64_t low, int64_t high);

/* Each element is the expected one as the tensor's dtype holds it, or within `tolerance` of it. */
#define assert_values(tensor, expected, tolerance)                                                 \
    expect_values(tensor, expected, tolerance, __FILE__, __LINE__)
void expect_values(const tn_tensor *tensor, const double *expected, double tolerance,
                   const char *file, int line);

/* The tensor's elements, as tn_to_bytes gives them. */
void *bytes_of(const tn_tensor *tensor);

#endif
