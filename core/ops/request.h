/* One call of an op, from its wrapper to its outputs. */
#ifndef CORE_REQUEST_H
#define CORE_REQUEST_H

#include "base/error.h"
#include "base/op_args.h"
#include "base/op_table.h"
#include "runtime/device/custom_ops.h"
#include "runtime/device/kernels.h"
#include "runtime/loader/backend.h"
#include "tensor/traced.h"

#include <tenon/op_call.h>

/* It is too large to zero for every op, so each stage sets its own fields. */
typedef struct op_request {
    /* The call. It borrows all of these. */
    tn_op op;     /* NONE for a custom op */
    tn_side side; /* where `args->value` stands beside the one input of a scalar form */
    const custom_op *custom;
    tn_tensor *const *destinations; /* the caller's tensors for the results, or NULL */
    const tn_tensor *const *inputs;
    op_args *args;     /* NULL if the op has no attributes */
    tn_device *device; /* that of input 0, or from the caller if there are no inputs */
    int32_t input_count;
    bool first_declined; /* the op's first kernel has declined this call already */
    bool as_held; /* its dtypes are those that the device holds, and none is to be narrowed */

    /* From op_in_frame. An op that goes straight to its kernel has no frame. */
    struct op_request *parent; /* the op that this one is a part of, or NULL */
    int32_t layers_passed;
    uint64_t fallbacks; /* how many of its parts ran on the host backend, counting itself */
    bool is_probe;      /* a layer runs it for its own purposes, and the others should ignore it */

    /* From the shape rule. */
    tn_dtype dtype;        /* of the data, which picks the kernel */
    tn_dtype second_dtype; /* of input 1, which picks it too; for OP_MIXES and OP_HALF_WEIGHTS */
    int64_t count;         /* the elements of the first result */
    tn_output_type results[TN_MAX_OUTPUTS];

    /* New handles, after the op has succeeded. */
    tn_tensor *outputs[TN_MAX_OUTPUTS];
} op_request;

/* As two arguments, an array and its length: INPUTS(a, b). */
#define INPUTS(...)                                                                                \
    (const tn_tensor *[]){__VA_ARGS__}, (int32_t)COUNT_OF(((const tn_tensor *[]){__VA_ARGS__}))

static inline void request_init(op_request *request, tn_op op, const tn_tensor *const *inputs,
                                int32_t input_count, op_args *args)
{
    request->op = op;
    request->side = TN_SIDE_NONE;
    request->custom = NULL;
    request->destinations = NULL;
    request->first_declined = false;
    request->as_held = false;
    request->inputs = inputs;
    request->input_count = input_count;
    request->args = args;
}

/* Starts a call of the same op on other inputs. The two requests share their attributes. */
void request_init_like(op_request *request, const op_request *model,
                       const tn_tensor *const *inputs);

static inline const tn_operand *input_view(const op_request *request, int32_t index)
{
    return &request->inputs[index]->view;
}

/* The view of an input, or NULL for an optional one that is absent. */
static inline const tn_operand *optional_view(const op_request *request, int32_t index)
{
    bool given = index < request->input_count && request->inputs[index] != &no_tensor;
    return given ? input_view(request, index) : NULL;
}

/* The dtype of an input as a shape rule sees it. A quantized input counts as the float dtype that
 * it would be expanded to: that of the first plain float input, or else what holds f32. */
tn_dtype input_dtype(const op_request *request, int32_t index);

static inline int32_t request_output_count(const op_request *request)
{
    const uint8_t *results = op_table[request->op].results;
    if (request->custom) {
        return request->custom->spec.output_count;
    }
    return LIKELY(results[1] == RESULT_NONE) ? 1 : 2 + (results[2] != RESULT_NONE);
}

/* For a request that has passed its shape rule. */
static inline bool request_has_half_weights(const op_request *request)
{
    return op_has(request->op, OP_HALF_WEIGHTS) &&
           op_has_half_weights(request->op, request->dtype, request->second_dtype);
}

/* The attributes that the call declares, up to a NULL. */
const op_attribute *const *request_attributes(const op_request *request);

/* Whether TN_NO_TENSOR may stand for the input. */
bool request_input_is_optional(const op_request *request, int32_t index);

/* Whether an inner op only carries on the work of `parent`, which may be NULL: on the host backend,
 * in a wider dtype, or on a piece of the result. */
bool request_carries_on(const op_request *request, const op_request *parent);

/* The graph of its first traced input or destination, or NULL. */
recorder *request_recorder(const op_request *request);

bool request_has_phantom(const op_request *request);
bool request_has_quantized(const op_request *request);

/* "add", "add_scalar", "scalar_sub" or a custom op's name. */
typedef struct op_label {
    char text[64];
} op_label;

op_label op_label_of(tn_op op, tn_side side, const custom_op *custom);
op_label request_label(const op_request *request);

/* "f32 [2, 3], f32 [3]", cut short if it is long. */
typedef struct inputs_text {
    char text[1024];
} inputs_text;

inputs_text request_inputs_text(const op_request *request);

#endif
