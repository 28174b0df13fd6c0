/* A mapping's inputs and results, and their moves between the host and the device. */
#include "run/call.h"
#include "run/interpret.h"

#include <stdlib.h>
#include <string.h>

void call_end(node_call *call)
{
    for (size_t i = 0; i < call->blocks.count; i++) {
        free(((void **)call->blocks.items)[i]);
    }
    free(call->blocks.items);
}

/* A model chooses the size of a table as it does that of a tensor, so the same limit holds. Small
 * ones are not worth the question. */
static tn_status check_host_limit(tn_device *host, size_t count, size_t size)
{
    enum { UNCHECKED_BYTES = 1 << 20 };
    double bytes = (double)count * (double)size;
    tn_memory_stats stats = {.size = sizeof stats};
    TRY(bytes > UNCHECKED_BYTES ? tn_device_memory_stats(host, &stats) : TN_OK);
    if (stats.limit && bytes > (double)stats.limit) {
        return fail(TN_ERR_OUT_OF_MEMORY, "a table of %.0f bytes is past the memory_limit of %s",
                    bytes, tn_device_name(host));
    }
    return TN_OK;
}

void *call_memory(node_call *call, size_t count, size_t size)
{
    if (check_host_limit(call->walk->model->host, count, size) != TN_OK) {
        return NULL;
    }
    void *block = calloc(count ? count : 1, size);
    if (!block || !list_append(&call->blocks, &block, sizeof block)) {
        free(block);
        (void)out_of_memory();
        return NULL;
    }
    return block;
}

tn_device *call_device(const node_call *call)
{
    return call->on_host ? call->walk->model->host : call->walk->model->device;
}

tn_status expect_result(node_call *call, tn_shape shape)
{
    if (dims_product(shape, 0, shape.rank) <= SMALL_COUNT) {
        return TN_OK;
    }
    call->on_host = false;
    return call->walk->mode == PASS_FOLDING ? fail(TN_DECLINED, "it is too large to fold") : TN_OK;
}

static value *held_input(const node_call *call, int32_t index)
{
    return has_input(call, index) ? pass_value(call->walk, call->node->inputs.ids[index]) : NULL;
}

const value *input_value(node_call *call, int32_t index)
{
    const value *held = held_input(call, index);
    if (!held) {
        (void)misfit("input %d is missing", index);
    }
    return held;
}

/* A value of the pass keeps the copy for its next reader. Others are shared, and so never change.
 */
static const tn_tensor *moved(const pass *walk, const value *held, bool to_host)
{
    const tn_onnx_model *model = walk->model;
    if (model->host == model->device) {
        return value_handle(held);
    }
    tn_tensor *copy = tn_to_device(value_handle(held), to_host ? model->host : model->device);
    uintptr_t id = ((uintptr_t)held - (uintptr_t)walk->values) / sizeof *held;
    if (id < model->values.count) {
        *(to_host ? &walk->values[id].on_host : &walk->values[id].on_device) = tn_keep(copy);
    }
    return copy;
}

static bool is_tensor(const value *held)
{
    if (held && held->form != VALUE_TENSOR) {
        (void)misfit("expected a tensor, got a sequence or an optional");
    }
    return held && held->form == VALUE_TENSOR;
}

const tn_tensor *value_on_host(node_call *call, const value *held)
{
    if (!is_tensor(held)) {
        return NULL;
    }
    if (held->on_host) {
        return held->on_host;
    }
    if (!tn_tensor_is_phantom(held->on_device)) {
        return moved(call->walk, held, true);
    }
    int64_t count = tn_tensor_count(held->on_device);
    if (count == 0) {
        return tn_empty(tn_tensor_shape(held->on_device),
                        TN_OPTIONS(.device = call->walk->model->host,
                                   .dtype = tn_tensor_dtype(held->on_device)));
    }
    call->walk->wanted = count <= SMALL_COUNT ? held->origins : ORIGIN_COMPUTED;
    tn_set_error(TN_ERR_PHANTOM, "it needs the values of a tensor that has none yet");
    return NULL;
}

const tn_tensor *value_tensor(node_call *call, const value *held)
{
    if (call->on_host) {
        return value_on_host(call, held);
    }
    if (!is_tensor(held)) {
        return NULL;
    }
    return held->on_device ? held->on_device : moved(call->walk, held, false);
}

const tn_tensor *input(node_call *call, int32_t index)
{
    return value_tensor(call, input_value(call, index));
}

const tn_tensor *optional_input(node_call *call, int32_t index)
{
    return has_input(call, index) ? input(call, index) : TN_NO_TENSOR;
}

const tn_tensor *input_values(node_call *call, int32_t index)
{
    return value_on_host(call, input_value(call, index));
}

tn_shape input_shape(const node_call *call, int32_t index)
{
    const value *held = held_input(call, index);
    return tn_tensor_shape(held ? value_handle(held) : NULL);
}

onnx_type input_type(const node_call *call, int32_t index)
{
    const value *held = held_input(call, index);
    return held ? held->type : ONNX_UNDEFINED;
}

static bool input_is_constant(const node_call *call, int32_t index)
{
    const value *held = held_input(call, index);
    return !held || held->is_constant;
}

/* A value that has merely been read is not known, so that an earlier node cannot change how a later
 * one is computed. */
bool input_is_known(const node_call *call, int32_t index)
{
    const value *held = held_input(call, index);
    return !held || (held->on_host && held->origins == 0);
}

const tn_tensor *derived(node_call *call, int32_t slot, uint32_t from,
                         tn_tensor *(*make)(node_call *call))
{
    bool is_kept = !call->on_host;
    for (int32_t i = 0; is_kept && i < 32; i++) {
        is_kept = !(from >> i & 1) || input_is_constant(call, i);
    }
    if (!is_kept) {
        return make(call);
    }
    tn_tensor *kept = call->node->derived[slot];
    if (kept) {
        return kept;
    }
    tn_tensor *made = tn_keep(tn_to_device(make(call), call_device(call)));
    if (made && !atomic_compare_exchange_strong(&call->node->derived[slot], &kept, made)) {
        tn_release(made);
        return kept;
    }
    return made;
}

/* The seed of a draw is the run's number plus a start, and starts lie far apart. */
tn_tensor *random_seed(node_call *call)
{
    static const uint64_t golden = 0x9e3779b97f4a7c15;
    const proto_attribute *given = find_attribute(call, "seed");
    uint64_t start = call->walk->model->entropy;
    if (given && given->type == ATTRIBUTE_FLOAT) {
        uint32_t bits = 0;
        memcpy(&bits, given->floats, sizeof bits);
        start = bits;
    } else if (given) {
        start = (uint64_t)given->ints[0];
    }
    start = (start * golden + ++call->walk->draws) * golden;
    return tn_add_scalar(call->walk->run_number, TN_INT((int64_t)start));
}

value result_value(const node_call *call, const tn_tensor *tensor)
{
    value result = {.form = VALUE_TENSOR, .type = onnx_type_of(tn_tensor_dtype(tensor))};
    if (call->on_host || tn_tensor_device(tensor) != call->walk->model->device) {
        result.on_host = (tn_tensor *)tensor;
    } else {
        result.on_device = (tn_tensor *)tensor;
    }
    result.origins = call->on_host ? 0 : call->origins;
    return result;
}

tn_status give_value(node_call *call, int32_t index, const value *result)
{
    if (!result) {
        return failed();
    }
    if (!has_output(call, index)) {
        return TN_OK;
    }
    value *slot = &call->walk->values[call->node->outputs.ids[index]];
    value_clear(slot);
    return value_copy(slot, result);
}

tn_status give_as(node_call *call, int32_t index, const tn_tensor *tensor, onnx_type type)
{
    if (!tensor) {
        return failed();
    }
    value result = result_value(call, tensor);
    result.type = onnx_type_dtype(type) == tn_tensor_dtype(tensor) ? type : result.type;
    TRY(give_value(call, index, &result));
    if (has_output(call, index)) {
        call->walk->values[call->node->outputs.ids[index]].is_fresh =
            call->node->mapping->traits & MAPS_FRESH;
    }
    return TN_OK;
}

tn_status give(node_call *call, int32_t index, const tn_tensor *tensor)
{
    bool keeps_type = call->node->mapping->traits & MAPS_KEEPS_TYPE;
    return give_as(call, index, tensor, keeps_type ? input_type(call, 0) : ONNX_UNDEFINED);
}
