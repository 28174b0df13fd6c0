/* One call of an op: its data in host memory, and running it on any device. */
#ifndef CLI_CHECK_TRIAL_H
#define CLI_CHECK_TRIAL_H

#include "check/calls/recipes.h"
#include "check/data/layouts.h"

enum { TRIAL_MAX_INPUTS = 4, TRIAL_MAX_ATTRIBUTES = 6, OP_NAME_SIZE = 32 };

/* All that fixes a call but its random values. */
typedef struct call_spec {
    char name[OP_NAME_SIZE];  /* of the op, or of one of its scalar forms */
    tn_dtype dtype, to_dtype; /* the second for cast alone */
    tn_scheme scheme;         /* for a recipe that is quantized */
    const recipe *recipe;
    layout layout;
} call_spec;

typedef struct trial_input {
    tn_dtype dtype; /* NONE for an optional input that is left out */
    placement place;
    uint8_t *dense, *base; /* one array if the layout is dense */
} trial_input;

typedef struct trial {
    const call_spec *spec;
    tn_op_info op;
    /* A quantized input has its values in its own place, and its scales after the last input. */
    int32_t input_count, operand_count;
    trial_input inputs[TRIAL_MAX_INPUTS];
    int32_t quantized; /* which input that is, or -1 */
    tn_shape quantized_shape;
} trial;

/* Makes up the data. The caller calls trial_free, after a failure too. */
tn_status trial_prepare(trial *t, const call_spec *spec, dice *d);
void trial_free(trial *t);

/* A trial's tensors on one device. They belong to the caller's scope. */
typedef struct trial_tensors {
    tn_device *device;
    tn_tensor *bases[TRIAL_MAX_INPUTS], *views[TRIAL_MAX_INPUTS], *outputs[TN_MAX_OUTPUTS];
    tn_tensor *quantized; /* made of two of the views */
} trial_tensors;

/* Puts the inputs on a device, in their layouts or as dense copies. */
tn_status trial_upload(const trial *t, tn_device *device, bool dense, trial_tensors *on);

tn_status trial_invoke(const trial *t, trial_tensors *on);

void trial_release_inputs(trial_tensors *on);
void trial_release_outputs(trial_tensors *on);

/* Zeroed memory for `count` elements, or NULL with an error. */
uint8_t *trial_allocate(tn_dtype dtype, int64_t count);

#endif
