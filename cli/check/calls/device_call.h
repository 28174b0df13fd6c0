/* Running a test call on a device. */
#ifndef CLI_CHECK_DEVICE_CALL_H
#define CLI_CHECK_DEVICE_CALL_H

#include "check/calls/test_call.h"

/* A call's tensors on one device. They belong to the caller's scope. */
typedef struct device_call {
    tn_device *device;
    tn_tensor *bases[CALL_MAX_INPUTS], *views[CALL_MAX_INPUTS], *outputs[TN_MAX_OUTPUTS];
    tn_tensor *quantized; /* made of two of the views */
} device_call;

/* Puts the inputs on a device, in their layouts or as dense copies. */
tn_status device_call_upload(const test_call *call, tn_device *device, bool dense, device_call *on);

tn_status device_call_invoke(const test_call *call, device_call *on);

void device_call_release_inputs(device_call *on);
void device_call_release_outputs(device_call *on);

#endif
