/* Ops of your own. A plugin adds one with host->add_op and a program with tn_register_op, each for
 * one backend, and tn_invoke runs it by name. On a backend that lacks the op, the call falls back
 * to the host backend's op of that name. */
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
    tn_shape_rule infer;
    tn_dtype_set dtypes; /* of input 0 */
    tn_kernel_fn function;
    const void *data; /* handed to both functions */
    /* Optional: the name of a custom op with the same attributes, which takes the inputs and then
     * the gradient of each output, and gives the gradient of each input. */
    const char *gradient;
} tn_custom_op;

TN_END_DECLS
#endif
