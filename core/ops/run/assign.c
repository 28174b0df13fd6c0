/* Copies of bits: assign and contiguous. */
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/family.h"
#include "ops/run/dispatch.h"
#include "tensor/copy/copy.h"
#include "tensor/overlap.h"

#include <tenon/ops.h>

/* As in NumPy, the source may have extra axes of size 1 in front. */
static bool spread_over(tn_operand *source, const tn_operand *to)
{
    int32_t extra = source->rank - to->rank;
    if (extra > 0 && shape_product(source->dims, 0, extra) == 1) {
        tn_shape rest = tn_shape_make(to->rank, source->dims + extra);
        layout_reshape(source, rest.rank, rest.dims);
    }
    return layout_broadcast(source, to->rank, to->dims);
}

static tn_status check_destination(const tn_tensor *to)
{
    if (to->storage->read_only) {
        return fail(TN_ERR_READ_ONLY,
                    "the destination's memory is read-only; assign to a copy of it instead");
    }
    if (layout_overlaps_itself(&to->view)) {
        return fail(TN_ERR_READ_ONLY,
                    "the destination %s overlaps itself, as a broadcast does; assign to the "
                    "tensor that it is a view of",
                    SHAPE_TEXT(to->view));
    }
    return TN_OK;
}

static tn_status assign(op_request *request)
{
    const tn_tensor *to = request->inputs[0];
    const tn_tensor *from = request->inputs[1];
    tn_operand source = from->view;
    TRY(request_take_dtype(request, 0, 2));
    if (!spread_over(&source, &to->view)) {
        return fail(TN_ERR_SHAPE, "expected a source that broadcasts to %s, got %s",
                    SHAPE_TEXT(to->view), SHAPE_TEXT(from->view));
    }
    TRY(check_destination(to));
    TRY(request_give(request, tensor_alias(to)));
    if (to->phantom) {
        return TN_OK;
    }
    TRY(tensor_check_readable(from));
    if (tensors_may_overlap(to, from)) {
        from = tensor_copy_of(request->device, &from->view);
        if (!from) {
            return failed();
        }
        source = from->view;
        spread_over(&source, &to->view);
    }
    storage_count_write(to->storage);
    return view_copy(request->device, &to->view, &source);
}

static tn_status contiguous(op_request *request)
{
    const tn_tensor *x = request->inputs[0];
    TRY(request_take_dtype(request, 0, 1));
    request_set_shape(request, x->view.rank, x->view.dims);
    if (x->phantom) {
        return request_allocate(request);
    }
    return request_give(request,
                        x->dense ? tensor_alias(x) : tensor_copy_of(request->device, &x->view));
}

static tn_status copy(op_request *request)
{
    return request->op == TN_OP_ASSIGN ? assign(request) : contiguous(request);
}

const op_family copy_family = {.direct = copy};

tn_tensor *tn_contiguous(const tn_tensor *x)
{
    return op_result(&(op_request){.op = TN_OP_CONTIGUOUS, INPUTS(x)});
}

tn_status tn_assign(tn_tensor *destination, const tn_tensor *source)
{
    op_request request = {.op = TN_OP_ASSIGN, INPUTS(destination, source)};
    tn_status status = op_apply(&request);
    request_release_outputs(&request);
    return status;
}
