/* Does a piece of work again and again on a new runtime, and each time fails a later allocation or
 * a later call of a plugin, until the work has none left. sweep.c lists the ways to fail.
 *
 * The work must either give the planned error or the results that it gives without a failure. It
 * must then succeed on the same runtime. When that is released, no object of a plugin, descriptor,
 * mapping or process may be left. AddressSanitizer finds the leaks of the heap. */
#ifndef TESTS_FAULTS_SWEEP_H
#define TESTS_FAULTS_SWEEP_H

#include "support/expect.h"
#include "support/sandbox.h"

/* The plugin of that name, wrapped by faulty.c, and a section of the config for it. */
#define FAULTY_LIBRARY(name) BUILD_DIR "/tests/libfaulty-" name ".so"
#define FAULTY(name) "[backend." name "]\nlibrary = " FAULTY_LIBRARY(name) "\n"
#define FAULTY_CPU FAULTY("cpu") "threads = 1\n"
#define FAULTY_NPU FAULTY("npu") "dtypes = all\nlaunch_us = 0\ncompile_us = 0\n"

typedef struct scenario {
    const char *name;
    /* Keys of [tenon], then further sections. The runtime is sealed unless `is_unsealed`. */
    const char *config;
    /* It is opened before anything fails. Without one, the work gets NULL. */
    const char *device;
    /* Gives false if a call has failed. It releases all that it makes. */
    bool (*work)(tn_runtime *runtime, tn_device *device);
    void (*prepare)(void); /* optional: runs before each runtime is opened */
    /* The functions of faulty.c that must be among those that fail, with a space after each. */
    const char *reaches;
    bool starts_host; /* the backend that ops fall back on starts while allocations fail */
    bool is_unsealed;
    bool is_isolated; /* the helper's allocations fail too */
    /* One runtime serves until its device is lost, which saves starting a helper each time. */
    bool keeps_runtime;
    bool is_quiet; /* complaints are counted, and not printed */
} scenario;

/* Prints the first few complaints, and gives their number. */
int sweep_complaints(const scenario *given);
#define sweep(...) assert_int_equal(sweep_complaints(&(scenario){__VA_ARGS__}), 0)

/* The rest is for the work. */

/* Reads a tensor as one of its results, and tells whether that succeeded. A number may be used
 * again for an equal result. */
bool keep(int number, const tn_tensor *result);

/* Where only one call is to fail, this checks the error and tries once more, which must succeed. */
#define RETRIED(succeeds) ((succeeds) || (may_retry() && (succeeds)))
bool may_retry(void);

/* Complains unless the condition holds. Any thread may use it. */
#define EXPECT(condition) ((condition) ? (void)0 : complain(#condition))
void complain(const char *what);

/* Whether a call has been made to fail on this runtime. */
bool has_injected(void);

/* No call fails between these two. */
void faults_pause(void);
void faults_resume(void);

/* An f32 tensor of at most 4,096 values between -1 and 1, which no kernel has made. */
tn_tensor *sample(tn_device *device, tn_shape shape, int seed);

#endif
