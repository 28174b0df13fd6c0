#include "ops/run/index_assign.h"
#include "base/layout.h"
#include "ops/compose/compose.h"
#include "ops/families/index_assign.h"
#include "ops/run/indices.h"
#include "ops/run/outputs.h"
#include "tensor/copy/copy.h"
#include "tensor/overlap.h"

#include <stdlib.h>

bool index_assign_overlaps(const op_request *request)
{
    return tensors_may_overlap(request->inputs[0], request->inputs[1]) ||
           tensors_may_overlap(request->inputs[0], request->inputs[2]);
}

static const tn_tensor *kept_apart(const op_request *request, int32_t input)
{
    return tensors_may_overlap(request->inputs[0], request->inputs[input])
               ? tensor_copy_of(request->device, input_view(request, input))
               : request->inputs[input];
}

tn_status index_assign_from_copies(op_request *request, tn_status (*route)(op_request *request))
{
    const tn_tensor *const *given = request->inputs;
    const tn_tensor *inputs[] = {given[0], kept_apart(request, 1), kept_apart(request, 2)};
    if (!inputs[1] || !inputs[2]) {
        return failed();
    }
    request->inputs = inputs;
    tn_status status = route(request);
    request->inputs = given;
    return status;
}

static tn_status copy_runs(const op_request *request, const int64_t *indices)
{
    int32_t axis = (int32_t)request->args->axis;
    int64_t count = input_view(request, 1)->count, size = input_view(request, 0)->dims[axis];
    tn_operand values;
    TRY(index_assign_values(request, &values));
    for (int64_t first = 0, run = 1; first < count; first += run, run = 1) {
        int64_t start = indices[first] + (indices[first] < 0 ? size : 0);
        while (first + run < count && start + run < size &&
               indices[first + run] == indices[first] + run) {
            run++;
        }
        tn_operand to = *input_view(request, 0), from = values;
        layout_narrow(&to, axis, start, run, 1);
        layout_narrow(&from, axis, first, run, 1);
        TRY(view_copy(request->device, &to, &from));
    }
    return TN_OK;
}

tn_status index_assign_by_slices(op_request *request)
{
    enum { FEW_INDICES = 256 };
    if (input_view(request, 1)->count > FEW_INDICES &&
        device_can_run(request->device, request->op, request->dtype)) {
        return TN_DECLINED;
    }
    int64_t *indices = indices_read_input(request);
    tn_status status = indices ? output_in_place(request) : failed();
    status = status == TN_OK ? copy_runs(request, indices) : status;
    free(indices);
    atomic_fetch_add_explicit(&request->device->hardware->routes.composed[request->op], 1,
                              memory_order_relaxed);
    return status;
}
