/* A product that is large enough for BLAS, with a result that is quick to check. */
#ifndef TESTS_LARGE_PRODUCT_H
#define TESTS_LARGE_PRODUCT_H

#include <stdlib.h>
#include <string.h>

#include "support/expect.h"
#include "support/sandbox.h"

#define SIDE ((int64_t)256)

/* The baseline kernels hand BLAS the smallest products. Its own kernels go by the processor. */
#define CONFIG "[tenon]\ndevice = cpu\n[backend.cpu]\nisa = baseline\nthreads = %d\n"

static inline tn_runtime *open_threads(int threads)
{
    return sandbox_runtime(CONFIG, threads);
}

/* Any thread may call it. Products with other values differ in every element. */
static inline bool multiplies_exactly(tn_runtime *runtime, int value)
{
    tn_scope *scope = tn_scope_begin();
    tn_device *device = tn_runtime_device(runtime, NULL);
    tn_tensor *a = tn_full(TN_SHAPE(SIDE, SIDE), TN_INT(value), TN_OPTIONS(.device = device));
    tn_tensor *exact = tn_eq_scalar(tn_matmul(a, a), TN_INT(SIDE * value * value));
    bool all = false;
    const tn_status status = tn_to_bytes(tn_all(exact, TN_ALL_AXES, false), &all, 1);
    return tn_scope_end(scope) == TN_OK && status == TN_OK && all;
}

#endif
