/* Loop. Its condition is the first part of the state. As in ONNX Runtime, the body can end the loop
 * even if the node was given no condition. */
#include "ops/control/iteration.h"
#include "run/interpret.h"

enum { COUNTER, CONDITION }; /* the body's first inputs */

/* It borrows a tensor of the open scope. As in ONNX Runtime, that is a vector if the body declares
 * one, and else a scalar. */
static value host_value(const iteration *loop, int32_t place, tn_scalar number)
{
    onnx_type type = place == COUNTER ? ONNX_I64 : ONNX_BOOL;
    tn_shape shape = loop->body->proto->inputs[place].rank > 0 ? TN_SHAPE(1) : TN_SHAPE_SCALAR;
    const tn_options *options =
        TN_OPTIONS(.device = loop->call->walk->model->host, .dtype = onnx_type_dtype(type));
    return (value){VALUE_TENSOR, type, .on_host = tn_full(shape, number, options)};
}

static tn_status fill_state(iteration *loop)
{
    tn_scalar starts = TN_TRUE;
    TRY(read_scalar(loop->call, 1, &starts));
    const value condition = host_value(loop, CONDITION, tn_scalar_bool(starts.real != 0));
    TRY(condition.on_host ? TN_OK : failed());
    for (int32_t i = 0; i < loop->state_count; i++) {
        const value *given = i == 0 ? &condition : input_value(loop->call, i + 1);
        TRY(given ? value_copy(&loop->state[i], given) : failed());
    }
    return TN_OK;
}

static tn_status step(iteration *loop, int64_t number, bool *goes_on)
{
    pass *walk = loop->call->walk;
    tn_scalar condition = TN_NO_SCALAR;
    TRY(tn_to_scalar(value_on_host(loop->call, &loop->state[0]), &condition));
    *goes_on = condition.real != 0;
    if (!*goes_on) {
        return TN_OK;
    }
    TRY(check_iterations(&walk->options, ++walk->iterations));
    const value counter = host_value(loop, COUNTER, TN_INT(number));
    return counter.on_host ? iterate(loop, &counter) : failed();
}

static tn_status run_loop(iteration *loop)
{
    node_call *call = loop->call;
    int64_t most = INT64_MAX;
    TRY(read_int(call, 0, &most));
    TRY(fill_state(loop));
    bool goes_on = true;
    for (int64_t number = 0; goes_on && number < most; number++) {
        tn_scope *scope = tn_scope_begin();
        TRY(scope ? TN_OK : failed());
        tn_status status = step(loop, number, &goes_on);
        tn_scope_end(scope);
        TRY(status);
    }
    for (int32_t i = 1; i < loop->state_count; i++) {
        TRY(give_value(call, i - 1, &loop->state[i]));
    }
    for (int32_t i = 0; i < loop->series_count; i++) {
        int32_t output = loop->state_count - 1 + i;
        TRY(has_output(call, output)
                ? give_as(call, output, stacked_series(loop, i, 0, false), series_type(loop, i))
                : TN_OK);
    }
    return TN_OK;
}

static tn_status map_loop(node_call *call)
{
    iteration loop = {.before = 1,
                      .state_count = input_count(call) > 2 ? input_count(call) - 1 : 1};
    tn_status status = iteration_begin(&loop, call);
    status = status == TN_OK ? run_loop(&loop) : status;
    iteration_end(&loop);
    return status;
}

const op_mapping loop_mappings[] = {
    {"Loop", map_loop, INPUTS(0, ANY_COUNT), OUTPUTS(ANY_COUNT),
     ATTRIBUTES(REQUIRED(GRAPH, "body")), .traits = MAPS_CONTAINERS},
    {0},
};
