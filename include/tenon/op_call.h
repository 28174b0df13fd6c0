/* Calling any op by its number, for importers and bindings. This is tn_softmax(x, 0):
 *
 *     tn_attribute axis = tn_attribute_scalar("axis", TN_INT(0));
 *     tn_op_call call = {.size = sizeof call, .op = TN_OP_SOFTMAX, .inputs = &x, .input_count = 1,
 *                        .attributes = &axis, .attribute_count = 1};
 *     tn_tensor *y = NULL;
 *     tn_status status = tn_op_run(&call, &y, 1);
 *
 * tn_op_describe, in <tenon/invoke.h>, tells an op's inputs and the types of its attributes.
 */
#ifndef TENON_OP_CALL_H
#define TENON_OP_CALL_H

#include <tenon/attribute.h>
#include <tenon/custom_op.h>
#include <tenon/options.h>

TN_BEGIN_DECLS

/* The scalar forms of a binary op take one input, and the attribute `value` on this side of it. */
typedef enum tn_side {
    TN_SIDE_NONE = 0,
    TN_SIDE_LEFT = 1, /* as in tn_scalar_sub */
    TN_SIDE_RIGHT = 2 /* as in tn_sub_scalar */
} tn_side;

/* All of it is borrowed until the function that it is given to returns. */
typedef struct tn_op_call {
    uint32_t size;
    tn_op op;
    const tn_tensor *const *inputs; /* optional ones are TN_NO_TENSOR, or left off the end */
    int32_t input_count;
    int32_t attribute_count;
    const tn_attribute *attributes; /* in any order; those left out have their defaults */
    const tn_options *options;      /* for an op without inputs; may be NULL */
    const char *custom_op;          /* a custom op's name, if `op` is TN_OP_NONE */
    tn_side side;
} tn_op_call;

/* Runs the op, and writes its new handles to `outputs`, which has room for `capacity`. assign gives
 * a clone of its destination. After a failure all of them are NULL. */
TN_API TN_MUST_USE tn_status tn_op_run(const tn_op_call *call, tn_tensor **outputs,
                                       int32_t capacity);

/* Runs the op, and writes its results through the caller's tensors, which stay the caller's.
 *
 * Each must be writable, have the device, dtype and shape of its result, and overlap none of the
 * others. It may be any view, and may overlap an input, which then acts as if it was read first. A
 * kernel writes straight to a contiguous tensor that starts at a multiple of 64 bytes and overlaps
 * no input. Any other is filled from a temporary one. An op without inputs takes the device and the
 * dtype of its output, unless the call names them.
 *
 * A call that is refused writes nothing. One that fails while it runs, as on an index that is out
 * of range, leaves the elements unspecified. */
TN_API TN_MUST_USE tn_status tn_op_run_into(const tn_op_call *call, tn_tensor *const *outputs,
                                            int32_t count);

/* Checks the call, and fills in the dtype and shape of each output, without running or allocating
 * anything. `outputs` has room for `capacity`, and the caller sets each one's size. An op whose
 * shape depends on values is TN_ERR_PHANTOM. */
TN_API TN_MUST_USE tn_status tn_op_infer(const tn_op_call *call, tn_output_type *const *outputs,
                                         int32_t capacity);

TN_END_DECLS
#endif
