/* Loop. Its condition is the first part of the state. As in ONNX Runtime, the body can end the loop
 * even if the node was given no condition. */
#include "ops/control/iteration.h"
#include "run/interpret.h"

/* It borrows a tensor of the open scope. */
static value host_value(const node_call *call, tn_scalar number, onnx_type type)
{
    const tn_options *options =
        TN_OPTIONS(.device = call->walk->model->host, .dtype = onnx_type_dtype(type));
    return (value){VALUE_TENSOR, type, .on_host = tn_full(TN_SHAPE_SCALAR, number, options)};
}

static tn_status fill_state(iteration *loop)
{
    const value always = host_value(loop->call, TN_TRUE, ONNX_BOOL);
    TRY(always.on_host ? TN_OK : failed());
    for (int32_t i = 0; i < loop->state_count; i++) {
        const value *given =
            i == 0 && !has_input(loop->call, 1) ? &always : input_value(loop->call, i + 1);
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
    const value counter = host_value(loop->call, TN_INT(number), ONNX_I64);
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
        TRY(has_output(call, output) ? give(call, output, stacked_series(loop, i, 0, false))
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
