#include "ops/run/splitting/pieces.h"
#include "base/types/dtype.h"
#include "ops/infer.h"
#include "ops/run/dispatch.h"
#include "ops/run/indices.h"
#include "ops/run/outputs.h"
#include "ops/run/splitting/reduce_tree.h"
#include "tensor/quantized.h"
#include "tensor/scope.h"

#include <tenon/ops.h>

/* A piece of 4 MiB stays in a processor's cache. An accelerator needs larger ones to hide the cost
 * of a launch, and gets a thousandth of its memory. */
size_t copy_limit(const tn_device *device)
{
    const uint64_t least = 4 << 20;
    const uint64_t most = 64 << 20;
    uint64_t limit = device->hardware->ledger.limit;
    uint64_t share = device_has_host_memory(device)
                         ? 0
                         : (limit ? limit : device->hardware->desc.memory_bytes) >> 10;
    return share < least ? least : share > most ? most : share;
}

typedef struct cut {
    int32_t axis;                     /* of the result */
    int32_t along[MAX_KERNEL_INPUTS]; /* as `split` gave them */
    int64_t step;
} cut;

/* A slice along its quantized axis would expand the whole of a quantized input, and so would each
 * piece that `input` is repeated for. */
static bool expands_whole(const op_request *request, int32_t input, const cut *where)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        const quantized *parts = quantized_of(request->inputs[i]);
        if (parts && (where->along[i] == parts->format.axis ||
                      (i == input && where->along[i] == SPLIT_BROADCAST))) {
            return true;
        }
    }
    return false;
}

/* Finds the first axis of the result along which pieces need less of that input. */
static bool find_cut(const op_request *request, int32_t input, cut *found)
{
    const op_family *family = family_of(request->op);
    const tn_shape *shape = &request->results[0].shape;
    for (found->axis = 0; family->split && found->axis < shape->rank; found->axis++) {
        for (int32_t i = 0; i < MAX_KERNEL_INPUTS; i++) {
            found->along[i] = SPLIT_WHOLE;
        }
        if (shape->dims[found->axis] > 1 && family->split(request, found->axis, found->along) &&
            found->along[input] != SPLIT_WHOLE && !expands_whole(request, input, found)) {
            return true;
        }
    }
    return false;
}

/* A quantized tensor cannot be written to, so each piece's parts are copied into its parts. */
static tn_status place_quantized(const tn_tensor *place, const tn_tensor *piece)
{
    TRY(tn_assign(quantized_of(place)->bytes, quantized_of(piece)->bytes));
    return tn_assign(quantized_of(place)->scales, quantized_of(piece)->scales);
}

static tn_status run_piece(const op_request *request, const cut *where, int64_t start)
{
    const tn_tensor *inputs[MAX_KERNEL_INPUTS];
    tn_tensor *places[MAX_KERNEL_OUTPUTS];
    int64_t stop = start + where->step;
    for (int32_t i = 0; i < request->input_count; i++) {
        bool is_cut = where->along[i] >= 0 && optional_view(request, i);
        inputs[i] = is_cut ? tn_slice(request->inputs[i], where->along[i], start, stop, 1)
                           : request->inputs[i];
    }
    int32_t output = 0;
    do {
        places[output] = tn_slice(request->outputs[output], where->axis, start, stop, 1);
        if (!places[output]) {
            return failed();
        }
    } while (++output < request_output_count(request));
    bool is_quantized = request->outputs[0]->quantized;
    op_request piece;
    request_init_like(&piece, request, inputs);
    piece.destinations = is_quantized ? NULL : places;
    TRY(op_apply(&piece));
    return is_quantized ? place_quantized(places[0], piece.outputs[0]) : TN_OK;
}

/* A multiple of 64 keeps each piece of the result aligned, so that the kernel writes straight to
 * it. A packed result must be cut at whole bytes. */
static int64_t step_for(const op_request *request, int64_t length, size_t pieces)
{
    int64_t step = pieces < (size_t)length ? length / (int64_t)pieces : 1;
    if (step >= 64) {
        return step - step % 64;
    }
    bool is_packed = dtype_in(request->results[0].dtype, TN_DTYPES_PACKED);
    return is_packed && request->count / length % 4 ? (step + 7) / 8 * 8 : step;
}

static tn_status run_cut(op_request *request, int32_t input, size_t pieces)
{
    cut where;
    if (!find_cut(request, input, &where)) {
        return TN_DECLINED;
    }
    int64_t length = request->results[0].shape.dims[where.axis];
    where.step = step_for(request, length, pieces);
    tn_status status = where.step < length ? outputs_make(request) : TN_DECLINED;
    for (int64_t start = 0; start < length && status == TN_OK; start += where.step) {
        scope temporaries;
        scope_enter(&temporaries);
        status = run_piece(request, &where, start);
        scope_leave(&temporaries, NULL);
    }
    return status;
}

tn_status op_run_in_pieces(op_request *request, int32_t input, size_t bytes)
{
    size_t limit = copy_limit(request->device);
    tn_status status = TN_DECLINED;
    if (bytes <= limit) {
        return status;
    }
    if (op_table[request->op].family == TN_FAMILY_REDUCE) {
        status = reduce_as_tree(request, limit);
    } else if (request->op == TN_OP_TAKE && input == 0) {
        status = take_by_copies(request);
    }
    return status == TN_DECLINED ? run_cut(request, input, (bytes - 1) / limit + 1) : status;
}

tn_status op_expand_in_pieces(op_request *request)
{
    size_t limit = copy_limit(request->device);
    for (int32_t i = 0; i < request->input_count; i++) {
        size_t bytes = request->inputs[i]->quantized
                           ? tn_dtype_bytes(input_dtype(request, i), input_view(request, i)->count)
                           : 0;
        if (bytes > limit && request->count > 0 && !request_has_phantom(request)) {
            TRY(outputs_check_storage(request));
            return run_cut(request, i, (bytes - 1) / limit + 1);
        }
    }
    return TN_DECLINED;
}
