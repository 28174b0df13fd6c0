/* Ops of your own. A plugin adds one with host->add_op and a program with tn_register_op, each for
 * one backend, and tn_invoke runs it by name. With a composition, which says in other ops what it
 * computes, it runs on every device:
 *
 *     tn_custom_op swiglu = {
 *         .size = sizeof swiglu, .name = "acme.swiglu", .input_count = 2, .output_count = 1,
 *         .attributes = "beta=1", .composition = "gate, up -> gate * sigmoid(beta * gate) * up",
 *         .function = swiglu_f32, .dtypes = TN_DTYPE_BIT(TN_F32),
 *     };
 *
 * Without one, a call that the kernel cannot take falls back to the host backend's op of that name.
 */
#ifndef TENON_CUSTOM_OP_H
#define TENON_CUSTOM_OP_H

#include <tenon/kernel.h>

TN_BEGIN_DECLS

#define TN_MAX_CUSTOM_INPUTS 8
#define TN_MAX_CUSTOM_ATTRIBUTES 8

typedef struct tn_output_type {
    uint32_t size;
    tn_dtype dtype;
    tn_shape shape;
} tn_output_type;

/* Checks a call and describes its outputs. The call has no context and no outputs yet, and its
 * inputs have no buffers. Each output starts with the dtype and shape of input 0. A rule reports a
 * failure as a kernel does: with host->fail in a plugin, and with tn_set_error in a program. */
typedef tn_status (*tn_shape_rule)(const tn_call *call, tn_output_type *const *outputs);

/* Tenon copies this struct and its strings. The kernel gets each operand in its original shape, so
 * an operand may have rank 0 or be empty. The kernel does not run if every output is empty. */
typedef struct tn_custom_op {
    uint32_t size;
    uint32_t flags;       /* TN_KERNEL_STRIDED or 0 */
    const char *name;     /* dotted, in lower case: "acme.swiglu" */
    int32_t input_count;  /* 1 to TN_MAX_CUSTOM_INPUTS */
    int32_t output_count; /* 1 to TN_MAX_OUTPUTS */
    /* Optional: the names and defaults of numeric attributes, as in "alpha=0.5 limit". Their values
     * arrive in call->attrs->custom, in this order. */
    const char *attributes;
    /* With a composition it is optional, and is asked only about its own backend's `dtypes`. */
    tn_shape_rule infer;
    tn_dtype_set dtypes;   /* of input 0, that the kernel or the backend's graphs take */
    tn_kernel_fn function; /* optional with a composition */
    const void *data;      /* handed to both functions */
    /* Optional: the name of a custom op with the same attributes, which takes the inputs and then
     * the gradient of each output, and gives the gradient of each input. */
    const char *gradient;

    /* Since minor 1. Optional: the op in other ops, as "INPUTS -> NAME = VALUE; ... OUTPUTS". A
     * value is a call such as sum(x, axes=[0, 1]), or arithmetic on tensors, numbers and the op's
     * attributes; docs/custom-ops.md has the rest. It gives the op its shapes and its gradient, and
     * runs wherever the kernel is absent, passed over or declines. A plugin that adds the op before
     * it fails with TN_ERR_NO_DEVICE leaves it to the machine's other devices. */
    const char *composition;
    tn_precision precision; /* that the kernel needs, as in tn_kernel */
} tn_custom_op;

TN_END_DECLS
#endif
