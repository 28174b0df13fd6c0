/* Running a test call on a device. */
#ifndef CLI_CHECK_DEVICE_CALL_H
#define CLI_CHECK_DEVICE_CALL_H

#include "check/calls/test_call.h"

/* A call's tensors on one device. They belong to the caller's scope. */
typedef struct device_call {
    tn_device *device;
    tn_tensor *bases[CALL_MAX_INPUTS], *views[CALL_MAX_INPUTS], *outputs[TN_MAX_OUTPUTS];
    int64_t offsets[CALL_MAX_INPUTS]; /* of the views in their buffers, for reports */
    tn_tensor *quantized;             /* made of two of the views */
    tn_precision precision;           /* whose bounds the outputs must meet */
    bool is_coarse;                   /* its values were rounded for a device at `reduced` */
} device_call;

/* What tn_invoke is given. It points into itself. */
typedef struct call_arguments {
    const tn_tensor *inputs[CALL_MAX_INPUTS];
    const char *attributes[CALL_MAX_ATTRIBUTES + 1]; /* ends with NULL */
    int32_t attribute_count;
    attribute_text words;
    double scalar; /* of a scalar form on floats */
    char scalar_text[40];
} call_arguments;

void device_call_arguments(const test_call *call, const device_call *on, call_arguments *out);

/* Puts the inputs on a device, in their layouts or as dense copies. If the device runs the op at
 * `reduced`, the call's values are first made coarse, so this must precede the reference. */
tn_status device_call_upload(const test_call *call, tn_device *device, bool dense, device_call *on);

/* Makes the quantized input anew from the views of its parts, if the call has one. */
tn_status device_call_bind_quantized(const test_call *call, device_call *on);

tn_status device_call_invoke(const test_call *call, device_call *on);

void device_call_release_inputs(device_call *on);
void device_call_release_outputs(device_call *on);

#endif
