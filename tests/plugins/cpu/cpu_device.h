/* CPU devices with chosen keys, and ops by name. */
#ifndef TESTS_CPU_DEVICE_H
#define TESTS_CPU_DEVICE_H

#include "support/expect.h"

/* Those of this architecture. Each includes the ones before it. */
#ifdef __aarch64__
extern const char *const cpu_isas[2];
#else
extern const char *const cpu_isas[3];
#endif

/* The CPU of a new runtime whose [backend.cpu] section has these lines, or NULL with an error. It
 * lasts until the next call. */
tn_device *open_cpu(const char *format, ...) TN_PRINTF(1);

/* The text that names the processor, the instruction set and the threads. */
const char *model_of(const tn_device *device);

/* `b` and `attribute` may be NULL. */
tn_tensor *run_op(const char *name, const tn_tensor *a, const tn_tensor *b, const char *attribute);

#endif
