/* One call of an op: its data in host memory, and running it on any device. */
#ifndef CLI_CHECK_TEST_CALL_H
#define CLI_CHECK_TEST_CALL_H

#include "check/calls/samples.h"
#include "check/data/layouts.h"

enum { CALL_MAX_INPUTS = 4, CALL_MAX_ATTRIBUTES = 6, OP_NAME_SIZE = 32 };

/* All that fixes a call but its random values. */
typedef struct call_spec {
    char name[OP_NAME_SIZE];  /* of the op, or of one of its scalar forms */
    tn_dtype dtype, to_dtype; /* the second for cast alone */
    tn_scheme scheme;         /* for a sample that is quantized */
    const sample *sample;
    layout layout;
} call_spec;

typedef struct call_input {
    tn_dtype dtype; /* NONE for an optional input that is left out */
    placement place;
    uint8_t *dense, *base; /* one array if the layout is dense */
} call_input;

typedef struct test_call {
    const call_spec *spec;
    tn_op_info op;
    /* A quantized input has its values in its own place, and its scales after the last input. */
    int32_t input_count, operand_count;
    call_input inputs[CALL_MAX_INPUTS];
    int32_t quantized; /* which input that is, or -1 */
    tn_shape quantized_shape;
} test_call;

/* Makes up the data. The caller calls test_call_free, after a failure too. */
tn_status test_call_prepare(test_call *call, const call_spec *spec, rng *random);
void test_call_free(test_call *call);

/* A test_call's tensors on one device. They belong to the caller's scope. */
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

/* Zeroed memory for `count` elements, or NULL with an error. */
uint8_t *elements_allocate(tn_dtype dtype, int64_t count);

#endif
