/* The device under test, and the reference that it is held to. */
#ifndef CLI_CHECK_RIG_H
#define CLI_CHECK_RIG_H

#include "frame/command.h"

typedef struct rig {
    tn_runtime *runtime, *reference_runtime;
    tn_device *device;
    /* The host backend in a runtime of its own, on one thread and the baseline instruction set, so
     * that the host backend itself can fail against it. */
    tn_device *reference;
    bool forbids_fallback;
} rig;

/* Opens the device that the flags choose, or one of the plugin `library` if that is not NULL. The
 * caller calls rig_close, after a failure too. */
tn_status rig_open(rig *r, const arguments *given, const char *library);
void rig_close(rig *r);

#endif
