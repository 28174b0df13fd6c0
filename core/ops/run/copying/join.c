#include "ops/run/copying/join.h"
#include "base/layout.h"
#include "base/types/scalar.h"
#include "ops/families/join.h"
#include "ops/run/outputs.h"
#include "tensor/copy/copy.h"

static tn_status copy_parts(const op_request *request, const tn_operand *whole)
{
    int32_t axis = (int32_t)request->args->axis;
    int64_t start = 0;
    for (int32_t i = 0; i < request->input_count; i++) {
        tn_operand part = join_part_view(request, i);
        tn_operand place = *whole;
        layout_narrow(&place, axis, start, part.dims[axis], 1);
        TRY(view_copy(request->device, &place, &part));
        start += part.dims[axis];
    }
    return TN_OK;
}

/* The two views interleave, which a plugin may take for an overlap. */
static tn_status copy_border(void *device, const tn_operand *to, const tn_operand *from)
{
    tn_tensor *copy = tensor_copy_of(device, from);
    tn_status status = copy ? view_copy(device, to, &copy->view) : failed();
    tn_release(copy);
    return status;
}

/* Peels the two borders off each axis in turn, which leaves the place of x. */
static tn_status copy_padded(const op_request *request, const tn_operand *whole)
{
    const tn_operand *x = input_view(request, 0);
    tn_operand inside = *whole;
    uint64_t code = 0;
    bool fills = request->args->attrs.border == TN_BORDER_CONSTANT;
    TRY(scalar_encode(request->args->value, x->dtype, &code));
    for (int32_t axis = 0; axis < x->rank; axis++) {
        int64_t before = request->args->before.values[axis];
        tn_operand border = inside;
        layout_narrow(&border, axis, 0, before, 1);
        TRY(fills ? view_fill(request->device, &border, code) : TN_OK);
        border = inside;
        layout_narrow(&border, axis, before + x->dims[axis], request->args->after.values[axis], 1);
        TRY(fills ? view_fill(request->device, &border, code) : TN_OK);
        layout_narrow(&inside, axis, before, x->dims[axis], 1);
    }
    TRY(view_copy(request->device, &inside, x));
    return fills ? TN_OK : pad_copy_borders(request->args, whole, copy_border, request->device);
}

tn_status join_run(op_request *request)
{
    TRY(outputs_make(request));
    const tn_operand *whole = &request->outputs[0]->view;
    return request->op == TN_OP_PAD ? copy_padded(request, whole) : copy_parts(request, whole);
}
