/* The seven calls. Each checks its arguments, and then goes the way of every op. */
#include "base/types/dtype.h"
#include "collective/communicator.h"
#include "graph/ir/graph.h"
#include "ops/run/dispatch.h"
#include "tensor/mismatch.h"

static tn_status check_reduction(int32_t reduction, tn_dtype dtype)
{
    if (!is_reduce_op(reduction)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a tn_reduce_op, got %d", reduction);
    }
    bool is_mean = reduction == TN_REDUCE_MEAN;
    bool orders = reduction == TN_REDUCE_MIN || reduction == TN_REDUCE_MAX;
    return dtype_in(dtype, is_mean  ? TN_DTYPES_FLOAT
                           : orders ? TN_DTYPES_ORDERED
                                    : TN_DTYPES_NUMERIC)
               ? TN_OK
               : fail(TN_ERR_UNSUPPORTED_DTYPE,
                      "the %s takes %sfloats of 16 bits or more, got %s; use tn_cast first",
                      reduction_names[reduction],
                      is_mean  ? ""
                      : orders ? "bools, ints and "
                               : "ints and ",
                      tn_dtype_name(dtype));
}

static tn_status check_rank(const group *joined, int32_t kind, int32_t rank)
{
    if (rank < 0 || rank >= joined->rank_count) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a %s from 0 to %d, got %d",
                    kind_argument(kind), joined->rank_count - 1, rank);
    }
    return kind_has_peer(kind) && rank == joined->rank
               ? fail(TN_ERR_INVALID_ARGUMENT,
                      "expected another rank as the peer, got this one, %d", rank)
               : TN_OK;
}

static tn_status check(const tn_communicator *self, int32_t kind, const tn_tensor *x,
                       int32_t argument)
{
    TRY(device_expect(self->device->plain, x->device->plain));
    if (x->quantized) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "expected a plain tensor, got a quantized one; use tn_dequantize, or move its "
                    "values and its scales apart");
    }
    if (x->history) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "the tensor is tracked, and a collective has no gradient; use tn_detach");
    }
    return kind_reduces(kind)                ? check_reduction(argument, x->view.dtype)
           : kind == TN_COLLECTIVE_BROADCAST ? check_rank(&self->group, kind, argument)
                                             : TN_OK;
}

/* A call that is only being recorded has no peer that waits for it. */
static tn_tensor *call(tn_communicator *self, int32_t kind, const tn_tensor *x, int32_t argument)
{
    const char *name = kind_names[kind];
    if (!self) {
        return null_handle_null(name);
    }
    if (kind_has_peer(kind) && named_status(check_rank(&self->group, kind, argument), name)) {
        return NULL;
    }
    effect_memo memo = {0};
    op_args args = {.effect = {tn_scalar_int(argument), &memo}};
    op_request request;
    request_init(&request, TN_OP_NONE, &x, 1, &args);
    request.custom = self->ops[kind];
    bool is_given = tensor_given(x, name);
    if (is_given && named_status(check(self, kind, x, argument), name) == TN_OK &&
        op_apply(&request) == TN_OK) {
        return request.outputs[0];
    }
    if (memo.state == EFFECT_AHEAD && !(is_given && recorder_of(x))) {
        self->effect.withdraw(request.custom, &args, &memo);
    }
    return NULL;
}

static tn_status drop(tn_tensor *result)
{
    tn_status status = result ? TN_OK : failed();
    tn_release(result);
    return status;
}

tn_tensor *tn_all_reduce(tn_communicator *communicator, const tn_tensor *x, tn_reduce_op reduction)
{
    return call(communicator, TN_COLLECTIVE_ALL_REDUCE, x, (int32_t)reduction);
}

tn_tensor *tn_all_gather(tn_communicator *communicator, const tn_tensor *x)
{
    return call(communicator, TN_COLLECTIVE_ALL_GATHER, x, 0);
}

tn_tensor *tn_reduce_scatter(tn_communicator *communicator, const tn_tensor *x,
                             tn_reduce_op reduction)
{
    return call(communicator, TN_COLLECTIVE_REDUCE_SCATTER, x, (int32_t)reduction);
}

tn_tensor *tn_broadcast(tn_communicator *communicator, const tn_tensor *x, int32_t root)
{
    return call(communicator, TN_COLLECTIVE_BROADCAST, x, root);
}

tn_status tn_send(tn_communicator *communicator, const tn_tensor *x, int32_t peer)
{
    return drop(call(communicator, TN_COLLECTIVE_SEND, x, peer));
}

tn_tensor *tn_receive(tn_communicator *communicator, const tn_tensor *like, int32_t peer)
{
    return call(communicator, TN_COLLECTIVE_RECEIVE, like, peer);
}

tn_status tn_barrier(tn_communicator *communicator, struct tn_graph *graph)
{
    const char *name = kind_names[COLLECTIVE_BARRIER];
    if (!communicator) {
        return null_handle(name);
    }
    const tn_shape empty = TN_SHAPE(0);
    tn_tensor *token =
        graph ? graph->recorder.local(&graph->recorder, graph->device, TN_U8, &empty, TN_NO_SCALAR)
              : tensor_new_phantom(communicator->device->plain, TN_U8, empty.rank, empty.dims);
    tn_status status = named_result(token, name) || !graph
                           ? drop(call(communicator, COLLECTIVE_BARRIER, token, 0))
                           : failed();
    tn_release(token);
    return status;
}
