/* One call of an op, from its wrapper to its outputs. */
#ifndef CORE_REQUEST_H
#define CORE_REQUEST_H

#include "base/error.h"
#include "base/op_table.h"
#include "runtime/device/custom_ops.h"
#include "runtime/device/kernels.h"
#include "runtime/loader/backend.h"
#include "tensor/handle.h"

#include <tenon/invoke.h>

/* One int, or height and width. A count of -1 is "none". */
typedef struct int_pair {
    int32_t count;
    int64_t values[2];
} int_pair;

static inline int_pair pair_of(const tn_list *list)
{
    return (int_pair){list->count, {list->values[0], list->values[1]}};
}

/* Every attribute that any op has. A shape rule normalises those of its op in place, in a way that
 * can be repeated. */
typedef struct op_args {
    tn_attrs attrs; /* those that a kernel sees */
    int64_t axis, axis1, block;
    bool keepdims;
    tn_dtype dtype;
    tn_kind kind;
    tn_scalar value, start, stop, step, scale;
    int_pair kernel, stride, padding, dilation;
    tn_list axes, before, after;
    tn_shape shape;
    tn_scalar custom[TN_MAX_CUSTOM_ATTRIBUTES];
} op_args;

/* For the scalar forms of a binary op: where `args.value` stands beside the one input. */
typedef enum scalar_side { SCALAR_ABSENT, SCALAR_LEFT, SCALAR_RIGHT } scalar_side;

typedef struct op_request {
    tn_op op; /* NONE for a custom op */
    const custom_op *custom;
    scalar_side side;
    const tn_tensor *const *inputs;
    int32_t input_count;
    tn_device *device; /* from the caller if there are no inputs */
    op_args args;
    const kernel *declined; /* the op's first kernel, if it has declined this call already */

    int32_t layers_passed;

    /* From the shape rule. topk's second output has the same shape, and is i64. */
    tn_dtype dtype; /* of the data, which picks the kernel */
    tn_dtype result_dtype;
    tn_shape result;

    tn_tensor *outputs[TN_MAX_OUTPUTS];
} op_request;

/* In the initialiser of a request: INPUTS(a, b). */
#define INPUTS(...)                                                                                \
    .inputs = (const tn_tensor *[]){__VA_ARGS__},                                                  \
    .input_count = sizeof((const tn_tensor *[]){__VA_ARGS__}) / sizeof(tn_tensor *)

/* The view of an input, or NULL for an optional one that is absent. */
static inline const tn_operand *optional_view(const op_request *request, int32_t index)
{
    bool given = index < request->input_count && request->inputs[index] != &no_tensor;
    return given ? &request->inputs[index]->view : NULL;
}

static inline const tn_operand *input_view(const op_request *request, int32_t index)
{
    return &request->inputs[index]->view;
}

static inline int32_t request_output_count(const op_request *request)
{
    return request->custom ? request->custom->spec.output_count : 1 + (request->op == TN_OP_TOPK);
}

static inline tn_dtype output_dtype(const op_request *request, int32_t index)
{
    return index == 0 ? request->result_dtype : TN_I64;
}

/* "add", "add_scalar" or "scalar_sub". */
typedef struct op_label {
    char text[64];
} op_label;

op_label request_label(const op_request *request);

/* "f32 [2, 3], f32 [3]", cut short if it is long. */
typedef struct inputs_text {
    char text[1024];
} inputs_text;

inputs_text request_inputs_text(const op_request *request);

/* Checks that the inputs from `first` up to `end` that are present have one dtype, which the op
 * takes. That becomes the dtype of the request and of its result. */
tn_status request_take_dtype(op_request *request, int32_t first, int32_t end);

/* The same for a dtype that comes from no input. */
tn_status request_set_dtype(op_request *request, tn_dtype dtype);

void request_set_shape(op_request *request, int32_t rank, const int64_t *dims);

bool request_has_phantom(const op_request *request);

/* Makes `tensor`, which may be a NULL, the first output. */
tn_status request_give(op_request *request, tn_tensor *tensor);

/* Makes the outputs that the shape rule found: phantoms if an input is one, else unset. */
tn_status request_allocate(op_request *request);

/* Makes the one output, with `value` in every element. */
tn_status request_fill(op_request *request, tn_scalar value);

void request_release_outputs(op_request *request);
void request_take_outputs(op_request *request, const op_request *from);

/* Ends a scope in which the outputs were made, which they outlive. */
void request_leave_scope(op_request *request, scope *frame);

#endif
