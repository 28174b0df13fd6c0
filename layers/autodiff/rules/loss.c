/* The gradient of cross_entropy: the softmax less 1 at each row's class, over the count of rows. */
#include "autodiff/rules/rules.h"
#include "base/layout.h"
#include "ops/compose/compositions.h"
#include "ops/compose/limited/quantized.h"
#include "ops/run/indices.h"
#include "ops/run/rewriting/padding_rows.h"
#include "ops/run/route.h"
#include "tensor/copy/copy.h"
#include "tensor/copy/read_write.h"
#include "tensor/scope.h"

#include <stdlib.h>

/* The rows that are not padding. */
typedef struct counted_rows {
    const tn_tensor *classes; /* with 0 for padding */
    const tn_tensor *shares;  /* of the incoming gradient, for each row or for all alike */
} counted_rows;

static bool device_can_find_padding(const step *s)
{
    const tn_device *device = s->g->device;
    tn_dtype classes = s->x[1]->view.dtype;
    tn_dtype real = s->g->view.dtype;
    return classes != TN_U64 && (classes == TN_I64 || device_has_cast(device, classes, TN_I64)) &&
           device_has_kernel(device, TN_OP_NE, TN_I64) &&
           device_has_kernel(device, TN_OP_WHERE, TN_I64) &&
           device_has_kernel(device, TN_OP_WHERE, real) &&
           device_has_kernel(device, TN_OP_SUM, real);
}

static counted_rows found_on_device(const step *s, tn_scalar ignored)
{
    tn_tensor *classes = as_dtype(s->x[1], TN_I64);
    tn_tensor *counts = tn_ne_scalar(classes, ignored);
    tn_tensor *total = tn_sum(only_where(s, counts, constant(s, 1)), TN_ALL_AXES, false);
    tn_tensor *zero =
        tn_zeros(TN_SHAPE_SCALAR, TN_OPTIONS(.device = s->g->device, .dtype = TN_I64));
    return (counted_rows){tn_where(counts, classes, zero),
                          only_where(s, counts, tn_div(s->g, total))};
}

static counted_rows all_rows(const step *s)
{
    return (counted_rows){s->x[1], tn_div_scalar(s->g, TN_INT(s->x[1]->view.count))};
}

/* For a device without the kernels above, on which the gradient must not begin to fall back. */
static counted_rows found_on_host(const step *s, tn_scalar ignored)
{
    tn_device *device = s->g->device;
    int64_t rows = s->x[1]->view.count;
    int64_t *classes = indices_read(s->x[1], operand_shape(s, 0).dims[1], ignored);
    tn_tensor *counts = classes ? filled(s, TN_SHAPE(rows), 1) : NULL;
    int64_t total = rows;
    for (int64_t row = 0; counts && row < rows; row++) {
        int64_t first = row;
        for (; row < rows && classes[row] == ignored.integer; row++) {
            classes[row] = 0;
            total--;
        }
        tn_operand padding = counts->view;
        layout_narrow(&padding, 0, first, row - first, 1);
        counts = row == first ? counts : tensor_if_ok(counts, view_fill(device, &padding, 0));
    }
    counted_rows found = {NULL, NULL};
    if (counts && total == rows) {
        found = all_rows(s);
    } else if (counts) {
        found.classes = tensor_from_host(device, TN_I64, 1, &rows, classes);
        found.shares = tn_mul(counts, tn_div_scalar(s->g, TN_INT(total ? total : 1)));
    }
    free(classes);
    return found;
}

static tn_tensor *of_rows(const step *s, const tn_tensor *logits, counted_rows rows)
{
    tn_tensor *softmax = tn_softmax(widened(s, logits), 1);
    tn_tensor *error =
        tn_scatter(softmax, tn_unsqueeze(rows.classes, TN_AXES(1)), constant(s, -1), 1, true);
    tn_release(softmax);
    return tn_mul(error, tn_unsqueeze(rows.shares, TN_AXES(-1)));
}

/* f16 and bf16 logits are widened a block of rows at a time, since f32 doubles each temporary. */
static tn_tensor *in_blocks(const step *s, tn_dtype dtype, counted_rows rows)
{
    tn_shape shape = operand_shape(s, 0);
    int64_t height = rows_per_piece(s->x[0], 0);
    tn_tensor *shares = tn_broadcast_to(rows.shares, TN_SHAPE(shape.dims[0]));
    tn_tensor *total = new_total(s, shape, dtype);
    for (int64_t row = 0; total && row < shape.dims[0]; row += height) {
        scope temporaries;
        scope_enter(&temporaries);
        counted_rows some = {tn_slice(rows.classes, 0, row, row + height, 1),
                             tn_slice(shares, 0, row, row + height, 1)};
        tn_tensor *block = of_rows(s, tn_slice(s->x[0], 0, row, row + height, 1), some);
        total =
            tensor_if_ok(total, deposit(tn_slice(total, 0, row, row + height, 1), block, false));
        scope_leave(&temporaries, NULL);
    }
    return total;
}

static tn_tensor *cross_entropy(step *s, int32_t index)
{
    tn_scalar ignored = s->args->attrs.ignore_index;
    tn_dtype dtype = s->g->view.dtype;
    if (s->x[index]->view.count == 0) {
        return filled(s, operand_shape(s, index), 0);
    }
    step wide = *s;
    wide.g = widened(s, s->g);
    if (!wide.g) {
        return NULL;
    }
    bool can_read_classes = !recorder_of(s->x[1]);
    counted_rows rows = !loss_may_have_padding(ignored, s->x[1]->view.dtype) ? all_rows(&wide)
                        : can_read_classes && !device_can_find_padding(&wide)
                            ? found_on_host(&wide, ignored)
                            : found_on_device(&wide, ignored);
    return wide.g->view.dtype == dtype ? of_rows(&wide, s->x[index], rows)
                                       : in_blocks(&wide, dtype, rows);
}

const gradient_rule loss_rules[] = {{TN_OP_CROSS_ENTROPY, cross_entropy, {X0 | X1}, 0}, {0}};
