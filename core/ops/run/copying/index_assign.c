#include "ops/run/copying/index_assign.h"
#include "ops/compose/compose.h"
#include "ops/families/indexing/index_assign.h"
#include "ops/run/copying/slices.h"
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

tn_status index_assign_by_slices(op_request *request)
{
    enum { FEW_INDICES = 256 };
    int64_t count = input_view(request, 1)->count;
    bool is_few = count <= FEW_INDICES;
    if (!is_few && device_can_run(request->device, request->op, request->dtype)) {
        return TN_DECLINED;
    }
    slices values = {.at = NULL};
    TRY(index_assign_values(request, &values.view));
    int64_t *places = indices_read_places(request);
    tn_status status = places ? output_in_place(request) : failed();
    if (status == TN_OK) {
        status = (is_few ? slices_copy : slices_move)(request->device,
                                                      &(slices){*input_view(request, 0), places},
                                                      &values, (int32_t)request->args->axis, count);
    }
    free(places);
    atomic_fetch_add_explicit(&request->device->hardware->routes.composed[request->op], 1,
                              memory_order_relaxed);
    return status;
}
