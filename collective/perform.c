/* All that can fail on one rank alone comes before the ranks compare the call, so that the others
 * hear of it in place of waiting. */
#include "collective/perform.h"
#include "base/shape.h"
#include "collective/communicator.h"
#include "ops/run/dispatch.h"
#include "ops/run/outputs.h"
#include "tensor/copy/copy.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static tn_status infer_gathered(tn_shape *shape, const tn_operand *x, int32_t rank_count)
{
    if (rank_count > 1 && x->count % 8 * x->bits % 8 != 0) {
        return fail(TN_ERR_SHAPE, "expected %s elements that fill whole bytes, got %s",
                    tn_dtype_name(x->dtype), SHAPE_TEXT(*x));
    }
    *shape = x->rank ? *shape : TN_SHAPE(1);
    return __builtin_mul_overflow(shape->dims[0], rank_count, &shape->dims[0])
               ? fail(TN_ERR_SHAPE, "%d times the shape %s is more than 64 bits can count",
                      rank_count, SHAPE_TEXT(*x))
               : TN_OK;
}

tn_status collective_infer(const tn_call *call, tn_output_type *const *outputs)
{
    const custom_op *op = call->data;
    int32_t rank_count = communicator_of(op)->group.rank_count;
    tn_shape *shape = &outputs[0]->shape;
    if (op->index == TN_COLLECTIVE_ALL_GATHER) {
        return infer_gathered(shape, call->inputs[0], rank_count);
    }
    if (op->index == TN_COLLECTIVE_REDUCE_SCATTER) {
        if (shape->rank == 0 || shape->dims[0] % rank_count != 0) {
            return fail(TN_ERR_SHAPE, "expected an axis 0 that the %d ranks divide, got shape %s",
                        rank_count, SHAPE_TEXT(*shape));
        }
        shape->dims[0] /= rank_count;
    } else if (op->index == TN_COLLECTIVE_SEND) {
        *shape = TN_SHAPE(0);
    }
    return TN_OK;
}

/* The caller clears `is_busy` again. */
static tn_status take_turn(tn_communicator *self)
{
    if (self->process != getpid()) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "the communicator belongs to the process that this one was forked from");
    }
    return atomic_exchange(&self->is_busy, true)
               ? fail(TN_ERR_INVALID_ARGUMENT,
                      "another thread is using the communicator; give each thread its own")
               : TN_OK;
}

/* One call on its way through the engine. */
typedef struct transfer {
    tn_communicator *communicator;
    op_request *request;
    int32_t kind, argument;
    const tn_tensor *input; /* dense, or NULL if this rank gives no elements */
    const tn_tensor *output;
    tn_collective call;
} transfer;

static size_t bytes_of(const tn_tensor *tensor)
{
    return tensor ? tn_dtype_bytes(tensor->view.dtype, tensor->view.count) : 0;
}

static bool divides(const transfer *self)
{
    return kind_reduces(self->kind) && self->argument == TN_REDUCE_MEAN &&
           self->communicator->group.rank_count > 1;
}

/* No engine reduces ints of 16 bits, so they travel as i32. */
static bool widens(const transfer *self)
{
    tn_dtype dtype = self->request->dtype;
    return kind_reduces(self->kind) && (dtype == TN_I16 || dtype == TN_U16) &&
           self->communicator->group.has_joined;
}

static tn_status make_operands(transfer *self)
{
    op_request *request = self->request;
    const tn_tensor *x = request->inputs[0];
    bool is_read = self->kind == TN_COLLECTIVE_BROADCAST
                       ? self->argument == self->communicator->group.rank
                       : self->kind != TN_COLLECTIVE_RECEIVE && self->kind != COLLECTIVE_BARRIER;
    if (is_read) {
        TRY(tensor_check_real(x));
        x = widens(self) ? op_result(TN_OP_CAST, INPUTS(x), &(op_args){.dtype = TN_I32}) : x;
        self->input = !x || x->dense ? x : tensor_copy_of(request->device, &x->view);
        TRY(self->input ? TN_OK : failed());
    }
    if (divides(self) || widens(self)) {
        const tn_shape *shape = &request->results[0].shape;
        self->output = tensor_new(request->device, x->view.dtype, shape->rank, shape->dims);
        return self->output ? TN_OK : failed();
    }
    TRY(outputs_make(request));
    self->output = request->outputs[0];
    return TN_OK;
}

static tn_status reserve(host_room *room, size_t bytes)
{
    if (bytes > room->bytes) {
        free(room->memory);
        room->memory = malloc(bytes);
        room->bytes = room->memory ? bytes : 0;
    }
    return bytes <= room->bytes
               ? TN_OK
               : fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to stage %zu bytes", bytes);
}

static bool is_staged(const transfer *self)
{
    return self->communicator->group.engine.table.host_memory &&
           !device_has_host_memory(self->request->device);
}

static device_address address_of(const transfer *self, const tn_tensor *tensor)
{
    return bytes_of(tensor) ? view_address(self->request->device, &tensor->view)
                            : (device_address){0};
}

/* Fills in the engine's call, and brings the input to where the engine reads it. */
static tn_status prepare_call(transfer *self)
{
    tn_communicator *owner = self->communicator;
    tn_collective *call = &self->call;
    device_address from = address_of(self, self->input), to = address_of(self, self->output);
    *call = (tn_collective){.kind = (tn_collective_kind)self->kind,
                            .dtype = TN_U8,
                            .count = (int64_t)bytes_of(self->input ? self->input : self->output),
                            .input = from.buffer,
                            .input_offset = from.offset,
                            .output = to.buffer,
                            .output_offset = to.offset};
    if (kind_reduces(self->kind)) {
        const tn_operand *result = &self->output->view;
        call->dtype = result->dtype == TN_BOOL ? TN_U8 : result->dtype;
        call->count = result->count;
        call->reduction =
            self->argument == TN_REDUCE_MEAN ? TN_REDUCE_SUM : (tn_reduce_op)self->argument;
    } else {
        call->peer = self->argument;
    }
    if (!is_staged(self) || self->kind == COLLECTIVE_BARRIER) {
        bool waits = owner->group.engine.table.host_memory || self->kind == COLLECTIVE_BARRIER;
        return waits ? tn_device_sync(self->request->device) : TN_OK;
    }
    TRY(reserve(&owner->input, bytes_of(self->input)));
    TRY(reserve(&owner->output, bytes_of(self->output)));
    call->input = from.buffer ? owner->input.memory : NULL;
    call->output = to.buffer ? owner->output.memory : NULL;
    call->input_offset = call->output_offset = 0;
    return call->input ? transfer_download(call->input, from, bytes_of(self->input)) : TN_OK;
}

/* A message makes the host wait for the device, so a program whose calls are queued on the device
 * compares each once. Beside the waiting that a host's engine does anyway, it costs little. */
static tn_status agree(transfer *self, effect_memo *memo)
{
    group *joined = &self->communicator->group;
    const tn_tensor *x = self->request->inputs[0];
    call_summary own = {.reason = ""};
    own.kind = self->kind;
    own.argument = self->argument;
    own.dtype = x->view.dtype;
    own.is_narrowed = x->narrowed;
    own.is_recorded = memo->is_recorded && !self->communicator->compares_always;
    own.shape.rank = x->view.rank;
    memcpy(own.shape.dims, x->view.dims, (size_t)x->view.rank * sizeof *x->view.dims);
    bool all_recorded = false;
    TRY(agreement_reach(joined, &own, &all_recorded));
    memo->is_settled =
        all_recorded && !joined->engine.table.host_memory && self->kind != COLLECTIVE_BARRIER;
    return TN_OK;
}

static tn_status exchange(transfer *self, effect_memo *memo)
{
    group *joined = &self->communicator->group;
    if (!joined->has_joined) {
        return self->call.count
                   ? transfer_copy(address_of(self, self->output), address_of(self, self->input),
                                   bytes_of(self->input))
                   : TN_OK;
    }
    TRY(memo->is_settled ? TN_OK : agree(self, memo));
    return self->call.count ? group_run(joined, &self->call) : TN_OK;
}

static tn_status finish(transfer *self)
{
    if (is_staged(self) && self->call.output) {
        TRY(transfer_upload(address_of(self, self->output), self->call.output,
                            bytes_of(self->output)));
    }
    if (!divides(self) && !widens(self)) {
        return TN_OK;
    }
    op_args args = {.dtype = self->request->dtype,
                    .value = tn_scalar_int(self->communicator->group.rank_count)};
    op_request last;
    request_init(&last, divides(self) ? TN_OP_DIV : TN_OP_CAST, &self->output, 1, &args);
    last.side = divides(self) ? TN_SIDE_RIGHT : TN_SIDE_NONE;
    last.destinations = self->request->destinations;
    TRY(op_apply(&last));
    outputs_take(self->request, &last);
    return TN_OK;
}

static tn_status perform(transfer *self, effect_memo *memo)
{
    TRY(group_check(&self->communicator->group));
    memo->state = EFFECT_AHEAD;
    TRY(make_operands(self));
    TRY(prepare_call(self));
    memo->state = EFFECT_FAILED;
    TRY(exchange(self, memo));
    memo->state = EFFECT_DONE;
    return finish(self);
}

tn_status collective_perform(op_request *request)
{
    transfer self = {.communicator = communicator_of(request->custom),
                     .request = request,
                     .kind = request->custom->index,
                     .argument = (int32_t)request->args->effect.argument.integer};
    effect_memo *memo = request->args->effect.memo;
    memo->state = EFFECT_FAILED;
    TRY(take_turn(self.communicator));
    tn_status status = perform(&self, memo);
    atomic_store(&self.communicator->is_busy, false);
    return status;
}

void collective_withdraw(const custom_op *op, const op_args *args, const effect_memo *memo)
{
    tn_communicator *self = communicator_of(op);
    group *joined = &self->group;
    call_summary own = {.reason = ""};
    own.kind = op->index;
    own.argument = (int32_t)args->effect.argument.integer;
    own.is_refused = true;
    snprintf(own.reason, sizeof own.reason, "%s", tn_last_error());
    saved_error reason = error_suspend();
    if (joined->rank_count > 1 && take_turn(self) == TN_OK) {
        if (!memo->is_settled && joined->failure == TN_OK) {
            (void)agreement_reach(joined, &own, &(bool){false});
        } else { /* the others expect no message, and wait for this very call */
            error_set(TN_ERR_PEER, "a program stopped before its %s: %s", op->spec.name,
                      own.reason);
            group_break(joined);
        }
        atomic_store(&self->is_busy, false);
    }
    error_resume(reason, true);
}
