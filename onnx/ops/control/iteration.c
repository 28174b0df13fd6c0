#include "ops/control/iteration.h"
#include "run/interpret.h"

#include <stdlib.h>

/* A loop is unrolled into a program while the recording has fewer nodes than this. */
enum { MAX_UNROLLED_NODES = 20000 };

tn_status iteration_begin(iteration *loop, node_call *call)
{
    const linked_graph *body = call->node->subgraphs[0];
    int32_t inputs = loop->before + loop->state_count + loop->after;
    if (body->inputs.count != inputs || body->outputs.count < loop->state_count) {
        return misfit("expected a body with %d inputs and at least %d outputs, got %d and %d",
                      inputs, loop->state_count, body->inputs.count, body->outputs.count);
    }
    loop->call = call;
    loop->body = body;
    loop->series_count = body->outputs.count - loop->state_count;
    loop->state = call_memory(call, (size_t)loop->state_count, sizeof(value));
    loop->series = call_memory(call, (size_t)loop->series_count, sizeof(list));
    return loop->state && loop->series ? TN_OK : failed();
}

void iteration_end(iteration *loop)
{
    for (int32_t i = 0; loop->state && i < loop->state_count; i++) {
        value_clear(&loop->state[i]);
    }
    for (int32_t i = 0; loop->series && i < loop->series_count; i++) {
        for (size_t item = 0; item < loop->series[i].count; item++) {
            value_clear((value *)loop->series[i].items + item);
        }
        free(loop->series[i].items);
    }
}

static tn_status take_result(iteration *loop, int32_t index)
{
    int32_t id = loop->body->outputs.ids[index];
    value result = {0};
    TRY(id == NO_VALUE ? misfit("its body has no result %d", index)
                       : value_copy(&result, pass_value(loop->call->walk, id)));
    if (index < loop->state_count) {
        loop->state[index] = result;
    } else if (!list_append(&loop->series[index - loop->state_count], &result, sizeof result)) {
        value_clear(&result);
        return failed();
    }
    return TN_OK;
}

tn_status iterate(iteration *loop, const value *others)
{
    pass *walk = loop->call->walk;
    if (walk->mode == PASS_RECORDING && ++walk->nodes_run > MAX_UNROLLED_NODES) {
        return fail(TN_DECLINED, "it is too long to unroll");
    }
    for (int32_t i = 0; i < loop->body->inputs.count; i++) {
        value *slot = &walk->values[loop->body->inputs.ids[i]];
        int32_t place = i - loop->before;
        if (place >= 0 && place < loop->state_count) {
            *slot = loop->state[place];
            loop->state[place] = (value){0};
        } else {
            TRY(value_copy(slot, others++));
        }
    }
    TRY(run_graph(walk, loop->body));
    for (int32_t i = 0; i < loop->body->outputs.count; i++) {
        TRY(take_result(loop, i));
    }
    clear_graph(walk, loop->body);
    return TN_OK;
}

onnx_type series_type(const iteration *loop, int32_t index)
{
    const value *items = loop->series[index].items;
    return items ? items->type : loop->body->proto->outputs[loop->state_count + index].type;
}

static tn_tensor *empty_series(const iteration *loop, int32_t index, int64_t given_axis)
{
    const proto_port *port = &loop->body->proto->outputs[loop->state_count + index];
    tn_dtype dtype = onnx_type_dtype(port->type);
    tn_shape shape = {.rank = port->rank < 0 || port->rank >= TN_MAX_RANK ? 1 : port->rank + 1};
    int axis = 0;
    if (dtype == TN_DTYPE_NONE) {
        (void)misfit("it did not iterate, and '%s' has no declared type", shown(port->name).text);
        return NULL;
    }
    if (positive_axis(given_axis, shape.rank, &axis) != TN_OK) {
        return NULL;
    }
    for (int i = 0; i + 1 < shape.rank; i++) {
        shape.dims[i + (i >= axis)] = port->dims[i] < 0 ? 0 : port->dims[i];
    }
    return tn_empty(shape, TN_OPTIONS(.device = call_device(loop->call), .dtype = dtype));
}

tn_tensor *stacked_series(const iteration *loop, int32_t index, int64_t axis, bool reversed)
{
    const value *items = loop->series[index].items;
    size_t count = loop->series[index].count;
    if (count == 0) {
        return empty_series(loop, index, axis);
    }
    const tn_tensor **parts = call_memory(loop->call, count, sizeof(void *));
    for (size_t i = 0; parts && i < count; i++) {
        parts[i] = value_tensor(loop->call, &items[reversed ? count - 1 - i : i]);
    }
    int place = 0;
    return parts && parts[0] && positive_axis(axis, rank_of(parts[0]) + 1, &place) == TN_OK
               ? tn_stack(parts, (int32_t)count, place)
               : NULL;
}
