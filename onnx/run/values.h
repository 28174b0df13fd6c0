/* What flows between nodes: tensors, sequences of them, and optionals. An optional that holds
 * something is that thing itself. Most mappings need only ops/mapping.h. */
#ifndef ONNX_RUN_VALUES_H
#define ONNX_RUN_VALUES_H

#include "ops/mapping.h"

/* A tensor of at most this many elements may be a shape, or something else that steers a model. */
#define SMALL_COUNT 64

/* Bit N says that a traced value follows from the model's input N, through small values alone. The
 * top bit says that it follows from anything else. */
typedef uint64_t origin_set;
#define ORIGIN_COMPUTED ((origin_set)1 << 63)

typedef enum value_form {
    VALUE_NONE,
    VALUE_TENSOR,
    VALUE_SEQUENCE,
    VALUE_EMPTY_OPTIONAL
} value_form;

/* One that is stored owns its handles, which no scope holds. */
typedef struct value {
    value_form form;
    onnx_type type;
    /* A tensor has one of these or both. It has `on_host` if it follows from constants and shapes,
     * or once it has been read. */
    tn_tensor *on_device, *on_host;
    struct sequence *sequence;
    origin_set origins;
    bool is_constant;
    bool is_fresh; /* no input, constant or other fresh value shares its storage */
} value;

/* It never changes, so values share it. */
typedef struct sequence {
    int64_t references, count;
    value items[];
} sequence;

/* `to` holds nothing before, and nothing after a failure. */
tn_status value_copy(value *to, const value *from);
void value_clear(value *held);

/* Whichever handle a tensor has, for its shape and dtype. */
static inline const tn_tensor *value_handle(const value *held)
{
    return held->on_device ? held->on_device : held->on_host;
}

/* For mappings with MAPS_CONTAINERS. All that they are given is borrowed. */

/* NULL, after recording a failure, for an input that is left out. */
const value *input_value(node_call *call, int32_t index);

/* A value that borrows a tensor which this node has made. */
value result_value(const node_call *call, const tn_tensor *tensor);

/* A value's tensor on call_device; NULL for one that is no tensor. */
const tn_tensor *value_tensor(node_call *call, const value *held);

/* As input_values. */
const tn_tensor *value_on_host(node_call *call, const value *held);

tn_status give_value(node_call *call, int32_t index, const value *result);
tn_status give_sequence(node_call *call, int32_t index, const value *items, int64_t count,
                        onnx_type type);

#endif
