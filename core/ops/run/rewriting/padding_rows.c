#include "ops/run/rewriting/padding_rows.h"
#include "base/layout.h"
#include "base/types/dtype.h"
#include "ops/compose/compose.h"
#include "ops/run/indices.h"
#include "ops/run/outputs.h"
#include "tensor/copy/copy.h"
#include "tensor/copy/read_write.h"

#include <stdlib.h>
#include <tenon/ops.h>

bool loss_may_have_padding(tn_scalar ignored, tn_dtype classes)
{
    bool is_negative = ignored.type == TN_SCALAR_INT && ignored.integer < 0;
    return ignored.type && !(is_negative && dtype_in(classes, TN_DTYPES_UNSIGNED));
}

/* Copies each run of rows that are not padding, and moves their classes up likewise. */
static tn_tensor *copy_kept_rows(const op_request *request, int64_t *classes, int64_t kept)
{
    const tn_operand *logits = input_view(request, 0);
    int64_t ignored = request->args->attrs.ignore_index.integer;
    tn_tensor *rows =
        tensor_new(request->device, logits->dtype, 2, (int64_t[]){kept, logits->dims[1]});
    for (int64_t row = 0, filled = 0; rows && filled < kept; row++) {
        int64_t run = 0;
        for (; row < logits->dims[0] && classes[row] != ignored; row++) {
            classes[filled + run++] = classes[row];
        }
        tn_operand to = rows->view;
        tn_operand from = *logits;
        layout_narrow(&to, 0, filled, run, 1);
        layout_narrow(&from, 0, row - run, run, 1);
        rows = tensor_if_ok(rows, view_copy(request->device, &to, &from));
        filled += run;
    }
    return rows;
}

static tn_tensor *loss_of_kept_rows(const op_request *request, int64_t *classes)
{
    int64_t rows = input_view(request, 0)->dims[0];
    int64_t kept = 0;
    for (int64_t row = 0; row < rows; row++) {
        kept += classes[row] != request->args->attrs.ignore_index.integer;
    }
    if (kept == rows) {
        return tn_cross_entropy_with(request->inputs[0], request->inputs[1], TN_NO_SCALAR);
    }
    const tn_tensor *logits = copy_kept_rows(request, classes, kept);
    return tn_cross_entropy_with(
        logits, tensor_from_host(request->device, TN_I64, 1, &kept, classes), TN_NO_SCALAR);
}

tn_status loss_without_padding_rows(op_request *request)
{
    tn_scalar ignored = request->args->attrs.ignore_index;
    if (!ignored.type || !device_can_run(request->device, request->op, request->dtype)) {
        return TN_DECLINED;
    }
    int64_t *classes = indices_read(request->inputs[1], input_view(request, 0)->dims[1], ignored);
    tn_tensor *loss = classes ? loss_of_kept_rows(request, classes) : NULL;
    free(classes);
    return output_give(request, loss);
}
