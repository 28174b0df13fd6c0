/* One call of an op, with its inputs in host memory. */
#ifndef CLI_CHECK_TEST_CALL_H
#define CLI_CHECK_TEST_CALL_H

#include "check/calls/samples.h"
#include "check/data/layouts.h"
#include "check/data/schemes.h"

enum { CALL_MAX_ATTRIBUTES = 6, OP_NAME_SIZE = 32 };

/* Everything about a call except its random values. */
typedef struct call_spec {
    char name[OP_NAME_SIZE]; /* of the op, or of one of its scalar forms */
    /* `to_dtype` is a cast's target, input 1 of an int8 product, or 16-bit weights beside f32. */
    tn_dtype dtype, to_dtype;
    tn_scheme scheme; /* for a sample that is quantized */
    int32_t bits;     /* of that scheme's values, or 0 */
    const sample *sample;
    layout layout;
    uint32_t dense_inputs; /* bit N if input N stays dense, whatever the layout */
} call_spec;

scheme_format call_spec_format(const call_spec *spec);

/* Whether the op takes 16-bit weights, or keys and values, beside f32. */
bool takes_half_weights(const tn_op_info *op);

typedef struct call_input {
    tn_dtype dtype; /* NONE for an optional input that is left out */
    placement place;
    bool is_alias; /* on the device under test, its buffer is that of input 0 */
    /* The view's elements in row-major order, and the buffer that it is a view of. They are one
     * array if the layout is dense. */
    uint8_t *dense, *base;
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

/* These generate the inputs, or copy them. The caller calls test_call_free, after a failure too. */
tn_status test_call_prepare(test_call *call, const call_spec *spec, rng *random);
tn_status test_call_copy(test_call *copy, const test_call *call);
void test_call_free(test_call *call);

typedef struct attribute_text {
    char text[160];
} attribute_text;

/* The attributes that come from the case's dtype and scheme, and then the sample's own. */
attribute_text test_call_attributes(const test_call *call);

/* The op's list of inputs, from the name of this one on. */
const char *test_call_role(const test_call *call, int32_t index);

/* The sample's list of shapes, from that of this input on. */
const char *test_call_shape(const test_call *call, int32_t index);

#endif
