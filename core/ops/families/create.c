/* Ops without inputs: CREATE, which needs no kernel, and RANDOM. */
#include "base/shape.h"
#include "ops/families/arange.h"
#include "ops/families/family.h"
#include "ops/run/dispatch.h"
#include "tensor/options.h"

#include <tenon/create.h>

static tn_status settle_dtype(op_request *request, tn_kind kind)
{
    op_args *args = &request->args;
    tn_options options = {.device = request->device, .dtype = args->dtype, .kind = args->kind};
    TRY(options_settle_dtype(&options, kind, true));
    args->dtype = options.dtype;
    return request_set_dtype(request, options.dtype);
}

static tn_status infer(op_request *request)
{
    int64_t count = 0;
    TRY(settle_dtype(request, TN_KIND_FLOAT));
    TRY(shape_check(request->args.shape.rank, request->args.shape.dims, &count));
    request->result = request->args.shape;
    return TN_OK;
}

static tn_status create(op_request *request)
{
    const op_args *args = &request->args;
    if (request->op == TN_OP_ARANGE) {
        bool floats = args->start.type == TN_SCALAR_FLOAT || args->stop.type == TN_SCALAR_FLOAT ||
                      args->step.type == TN_SCALAR_FLOAT;
        TRY(settle_dtype(request, floats ? TN_KIND_FLOAT : TN_KIND_INT));
        return arange_make(request);
    }
    TRY(infer(request));
    if (request->op == TN_OP_EMPTY) {
        return request_allocate(request);
    }
    return request_fill(request, request->op == TN_OP_FULL ? args->value
                                                           : TN_INT(request->op == TN_OP_ONES));
}

static tn_status lower_random(launch *to)
{
    const tn_shape *shape = &to->request->result;
    return launch_outputs(to, DIMS(shape_product(shape->dims, 0, shape->rank)));
}

const op_family create_family = {.direct = create};
const op_family random_family = {.infer = infer, .lower = lower_random};

static tn_tensor *shaped(tn_op op, const tn_shape *shape, uint64_t seed, const tn_options *options)
{
    return op_create(&(op_request){.op = op, .args = {.shape = *shape, .attrs.seed = seed}},
                     options);
}

tn_tensor *tn_empty(tn_shape shape, const tn_options *options)
{
    return shaped(TN_OP_EMPTY, &shape, 0, options);
}

tn_tensor *tn_zeros(tn_shape shape, const tn_options *options)
{
    return shaped(TN_OP_ZEROS, &shape, 0, options);
}

tn_tensor *tn_ones(tn_shape shape, const tn_options *options)
{
    return shaped(TN_OP_ONES, &shape, 0, options);
}

tn_tensor *tn_uniform(tn_shape shape, uint64_t seed, const tn_options *options)
{
    return shaped(TN_OP_UNIFORM, &shape, seed, options);
}

tn_tensor *tn_normal(tn_shape shape, uint64_t seed, const tn_options *options)
{
    return shaped(TN_OP_NORMAL, &shape, seed, options);
}

tn_tensor *tn_full(tn_shape shape, tn_scalar value, const tn_options *options)
{
    return op_create(&(op_request){.op = TN_OP_FULL, .args = {.shape = shape, .value = value}},
                     options);
}

tn_tensor *tn_arange(tn_scalar start, tn_scalar stop, tn_scalar step, const tn_options *options)
{
    return op_create(
        &(op_request){.op = TN_OP_ARANGE, .args = {.start = start, .stop = stop, .step = step}},
        options);
}

static tn_tensor *shaped_like(tn_op op, const tn_tensor *like, const char *function)
{
    if (!tensor_given(like, function)) {
        return NULL;
    }
    tn_shape shape = tn_tensor_shape(like);
    return shaped(
        op, &shape, 0,
        TN_OPTIONS(.device = like->device, .dtype = like->quantized ? TN_F32 : like->view.dtype));
}

tn_tensor *tn_zeros_like(const tn_tensor *like)
{
    return shaped_like(TN_OP_ZEROS, like, __func__);
}

tn_tensor *tn_ones_like(const tn_tensor *like)
{
    return shaped_like(TN_OP_ONES, like, __func__);
}
