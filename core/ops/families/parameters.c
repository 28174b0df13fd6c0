#include "ops/families/parameters.h"
#include "base/layout.h"
#include "base/shape.h"
#include "tensor/copy/copy.h"

#include <inttypes.h>

tn_status parameter_check(const op_request *request, int32_t index, const char *name, int64_t size)
{
    const tn_operand *view = optional_view(request, index);
    if (view && (view->rank != 1 || view->dims[0] != size)) {
        return fail(TN_ERR_SHAPE, "expected a %s of shape [%" PRId64 "], got %s", name, size,
                    SHAPE_TEXT(*view));
    }
    return TN_OK;
}

tn_status bias_alone(op_request *request)
{
    if (!optional_view(request, 2)) {
        return request_fill(request, TN_INT(0));
    }
    tn_operand bias = *input_view(request, 2);
    if (request->op == TN_OP_CONV2D) {
        layout_reshape(&bias, 3, (int64_t[]){bias.count, 1, 1});
    }
    layout_broadcast(&bias, request->result.rank, request->result.dims);
    return request_give(request, tensor_copy_of(request->device, &bias));
}
