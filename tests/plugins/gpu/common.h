/* What the tests of the GPU plugins share. BACKEND is "cuda" or "hip". */
#ifndef TESTS_GPU_COMMON_H
#define TESTS_GPU_COMMON_H

#include <string.h>

#include "sim.h"
#include "support/expect.h"
#include "support/sandbox.h"

/* The driver's name for a call. */
#define DRIVER(cuda, hip) (strcmp(BACKEND, "cuda") == 0 ? (cuda) : (hip))

/* Codes that both drivers share. */
enum { DRIVER_OUT_OF_MEMORY = 2, DRIVER_ILLEGAL_ADDRESS = 700, DRIVER_UNKNOWN = 999 };

/* A runtime on which nothing falls back, with these keys in the backend's section. */
tn_runtime *open_gpu_runtime(const char *keys);

/* Runs tests with the first GPU as the default device. */
int run_on_gpu(const struct CMUnitTest *tests, size_t count);

tn_device *must_find(tn_runtime *runtime, const char *spec);

/* 0, 1, 2 ... as f32, made on the host. NULL on failure. */
tn_tensor *counting(tn_device *device, int64_t count);

/* Whether `tensor` can be read, and holds `factor` times that. */
bool holds_counting(const tn_tensor *tensor, float factor);

/* Whether adding a small tensor to itself there gives the right values. */
bool adds_correctly(tn_device *device);

#endif
