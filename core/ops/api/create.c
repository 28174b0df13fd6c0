/* The public functions of the ops that make a tensor of a given shape. */
#include "ops/api/create.h"
#include "ops/run/dispatch.h"
#include "tensor/options.h"

#include <tenon/create.h>

/* arange gives ints unless one of its numbers is a float. */
static tn_kind default_kind(const op_request *request)
{
    const op_args *args = request->args;
    bool ints = request->op == TN_OP_ARANGE && args->start.type != TN_SCALAR_FLOAT &&
                args->stop.type != TN_SCALAR_FLOAT && args->step.type != TN_SCALAR_FLOAT;
    return ints ? TN_KIND_INT : TN_KIND_FLOAT;
}

tn_status creation_settle(op_request *request, const tn_options *options)
{
    const char *name = op_table[request->op].name;
    tn_options settled;
    TRY(options_read(options, name, &settled));
    settled.dtype = request->args->dtype ? request->args->dtype : settled.dtype;
    TRY(named_status(options_settle_dtype(&settled, default_kind(request), true), name));
    request->device = settled.device;
    request->args->dtype = settled.dtype;
    return TN_OK;
}

static tn_tensor *create(tn_op op, op_args *args, const tn_options *options)
{
    op_request request;
    request_init(&request, op, NULL, 0, args);
    bool made = creation_settle(&request, options) == TN_OK && op_apply(&request) == TN_OK;
    return made ? request.outputs[0] : NULL;
}

static tn_tensor *shaped(tn_op op, const tn_shape *shape, uint64_t seed, const tn_options *options)
{
    return create(op, &(op_args){.shape = *shape, .attrs.seed = seed}, options);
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

tn_tensor *tn_uniform_from(tn_shape shape, const tn_tensor *seed, tn_dtype dtype)
{
    return op_result(TN_OP_UNIFORM_FROM, INPUTS(seed), &(op_args){.shape = shape, .dtype = dtype});
}

tn_tensor *tn_normal_from(tn_shape shape, const tn_tensor *seed, tn_dtype dtype)
{
    return op_result(TN_OP_NORMAL_FROM, INPUTS(seed), &(op_args){.shape = shape, .dtype = dtype});
}

tn_tensor *tn_full(tn_shape shape, tn_scalar value, const tn_options *options)
{
    return create(TN_OP_FULL, &(op_args){.shape = shape, .value = value}, options);
}

tn_tensor *tn_arange(tn_scalar start, tn_scalar stop, tn_scalar step, const tn_options *options)
{
    return create(TN_OP_ARANGE, &(op_args){.start = start, .stop = stop, .step = step}, options);
}

static tn_tensor *shaped_like(tn_op op, const tn_tensor *like, const char *function)
{
    if (!tensor_given(like, function)) {
        return NULL;
    }
    tn_shape shape = tn_tensor_shape(like);
    tn_dtype dtype = like->quantized ? TN_F32 : tensor_shown_dtype(like);
    recorder *graph = recorder_of(like);
    if (graph) {
        return named_result(
            graph->local(graph, like->device, dtype, &shape, TN_INT(op == TN_OP_ONES)), function);
    }
    return shaped(op, &shape, 0, TN_OPTIONS(.device = like->device, .dtype = dtype));
}

tn_tensor *tn_zeros_like(const tn_tensor *like)
{
    return shaped_like(TN_OP_ZEROS, like, __func__);
}

tn_tensor *tn_ones_like(const tn_tensor *like)
{
    return shaped_like(TN_OP_ONES, like, __func__);
}
