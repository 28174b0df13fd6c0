#include "form.h"

#include "kernels/epilogue.h"

tn_dtype_set product_form_dtypes(tn_op op)
{
    if (op == TN_OP_LINEAR || op == TN_OP_MATMUL) {
        return TN_DTYPES_FLOAT | TN_DTYPES_QUANTIZED;
    }
    return op == TN_OP_CONV2D || op == TN_OP_CONV ? TN_DTYPES_FLOAT : 0;
}

/* Makes one axis of all but the last `kept`, or adds one of size 1 if there are no others. False if
 * those axes have no one stride. */
static bool fold(tn_operand *x, int32_t kept)
{
    const int32_t folded = x->rank - kept;
    if (folded < 0) {
        return false;
    }
    tn_operand result = *x;
    result.rank = 1 + kept;
    result.dims[0] = 1;
    for (int32_t axis = 0; axis < kept; axis++) {
        result.dims[1 + axis] = x->dims[folded + axis];
        result.strides[1 + axis] = x->strides[folded + axis];
    }
    result.strides[0] = result.dims[1] * result.strides[1];
    for (int32_t axis = folded - 1; axis >= 0; axis--) {
        if (x->dims[axis] > 1 && result.dims[0] == 1) {
            result.strides[0] = x->strides[axis];
        } else if (x->dims[axis] > 1 && x->strides[axis] != result.strides[0] * result.dims[0]) {
            return false;
        }
        result.dims[0] *= x->dims[axis];
    }
    *x = result;
    return true;
}

/* Gives a dense operand row-major strides along its axes of size 1 too. False if it is not dense.
 */
static bool settle_dense(tn_operand *x)
{
    tn_operand dense = *x;
    int64_t stride = 1;
    for (int32_t axis = x->rank - 1; axis >= 0; stride *= x->dims[axis--]) {
        if (x->dims[axis] > 1 && x->strides[axis] != stride) {
            return false;
        }
        dense.strides[axis] = stride;
    }
    *x = dense;
    return true;
}

/* Many matrices times one are a single tall product. Other broadcasts are left to the core. */
static bool shape_matmul(product_form *form)
{
    tn_operand *a = &form->inputs[0], *b = &form->inputs[1], *c = &form->output;
    if (!fold(b, 2) || (b->dims[0] > 1 && b->strides[0] == 0)) {
        return false;
    }
    if (b->dims[0] == 1) {
        return fold(a, 1) && fold(a, 2) && fold(c, 1) && fold(c, 2);
    }
    return fold(a, 2) && fold(c, 2) && a->dims[0] == c->dims[0] && b->dims[0] == c->dims[0];
}

/* Gives a dense operand of conv three spatial axes. False if it has them already, since the kernel
 * declines a depth. */
static bool add_depth(tn_operand *x)
{
    if (x->rank > 4) {
        return false;
    }
    const int64_t width = x->dims[x->rank - 1], height = x->rank == 4 ? x->dims[2] : 1;
    x->rank = 5;
    x->dims[2] = 1;
    x->dims[3] = height;
    x->dims[4] = width;
    x->strides[3] = width;
    x->strides[4] = 1;
    return settle_dense(x);
}

static bool shape_operands(product_form *form, const tn_node *node)
{
    tn_operand *inputs = form->inputs;
    bool dense = true;
    for (int32_t i = 0; i < form->input_count; i++) {
        dense &= form->values[i] == TN_NO_VALUE || settle_dense(&inputs[i]);
    }
    if (node->op == TN_OP_CONV2D || node->op == TN_OP_CONV) {
        form->kernel = cpu_conv2d;
        form->may_redo = true;
        return dense &&
               (node->op == TN_OP_CONV2D
                    ? inputs[0].rank == 4
                    : add_depth(&inputs[0]) && add_depth(&inputs[1]) && add_depth(&form->output));
    }
    if (node->dtype == TN_QFLOAT) {
        form->kernel = cpu_quantized_product;
        form->may_redo = true;
        return dense && inputs[1].rank == 2 && inputs[2].rank == 2 && fold(&inputs[0], 1) &&
               fold(&form->output, 1);
    }
    form->kernel = node->op == TN_OP_LINEAR ? cpu_linear : cpu_matmul;
    return node->op == TN_OP_LINEAR ? fold(&inputs[0], 1) && fold(&form->output, 1)
                                    : shape_matmul(form);
}

bool product_form_of(product_form *form, const tn_node *node)
{
    if (!cpu_dtype_in(node->dtype, product_form_dtypes(node->op)) ||
        node->input_count > FORM_MOST_INPUTS) {
        return false;
    }
    *form = (product_form){.input_count = node->input_count, .output = *node->outputs[0]->layout};
    for (int32_t i = 0; i < node->input_count; i++) {
        const tn_view *view = node->inputs[i];
        if (view && view->value == TN_NO_VALUE) {
            return false;
        }
        form->values[i] = view ? view->value : TN_NO_VALUE;
        form->inputs[i] = view ? *view->layout : form->inputs[i];
    }
    return shape_operands(form, node);
}
