/* The device under test, and the reference that it is compared with. */
#ifndef CLI_CHECK_DEVICE_PAIR_H
#define CLI_CHECK_DEVICE_PAIR_H

#include "frame/command.h"

typedef struct device_pair {
    const arguments *given;
    const char *library; /* the plugin file that is checked, or NULL */
    tn_runtime *runtime, *reference_runtime;
    tn_device *device;
    /* The host backend in a runtime of its own, on one thread and the baseline instruction set, so
     * that the host backend can be checked against it too. */
    tn_device *reference;
    bool forbids_fallback;
} device_pair;

/* Opens the device that the flags choose, or one of the plugin `library` if that is not NULL. The
 * caller calls device_pair_close, after a failure too. */
tn_status device_pair_open(device_pair *pair, const arguments *given, const char *library);
void device_pair_close(device_pair *pair);

/* Opens the device once more in a runtime of its own, beside the same reference. The caller
 * releases that runtime alone, after a failure too. */
tn_status device_pair_reopen(device_pair *again, const device_pair *pair);

#endif
