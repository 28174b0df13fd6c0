/* Scan. In opset 8 it has lengths as its first input, and every tensor has a batch axis. */
#include "ops/control/iteration.h"

/* Entry N of a list attribute, or 0. */
static int64_t entry(const node_call *call, const char *name, int32_t index)
{
    const proto_attribute *given = find_attribute(call, name);
    return given && index < given->count ? given->ints[index] : 0;
}

static tn_tensor *item_of(const tn_tensor *x, int axis, int64_t index)
{
    return tn_squeeze(tn_slice(x, axis, index, index + 1, 1), TN_AXES(axis));
}

/* A value that borrows a part of an input. The node's lengths do not count in `index`. */
static value part_of_input(const node_call *call, int32_t index, const tn_tensor *part)
{
    value result = result_value(call, part);
    result.type = input_type(call, index + (call_opset(call) < 9));
    return result;
}

static tn_status step(iteration *loop, const tn_tensor *const *scanned, value *items,
                      int64_t number)
{
    node_call *call = loop->call;
    const char *directions = call_opset(call) < 9 ? "directions" : "scan_input_directions";
    int64_t length = -1;
    for (int32_t i = 0; i < loop->after; i++) {
        int axis = 0;
        TRY(positive_axis(entry(call, "scan_input_axes", i), rank_of(scanned[i]), &axis));
        int64_t own = tn_tensor_dim(scanned[i], axis);
        if (i > 0 && own != length) {
            return misfit("its inputs have lengths of %" PRId64 " and %" PRId64, length, own);
        }
        length = own;
        tn_tensor *item =
            item_of(scanned[i], axis, entry(call, directions, i) ? length - 1 - number : number);
        TRY(item ? TN_OK : failed());
        items[i] = part_of_input(call, loop->state_count + i, item);
    }
    return iterate(loop, items);
}

typedef struct scan_result {
    const tn_tensor *tensor;
    onnx_type type;
} scan_result;

/* `given` has the state and then the scanned inputs. `results` gets the state and the series. */
static tn_status run_scan(iteration *loop, const tn_tensor *const *given, scan_result *results)
{
    node_call *call = loop->call;
    const tn_tensor *const *scanned = given + loop->state_count;
    value *items = call_memory(call, (size_t)loop->after, sizeof(value));
    TRY(items ? TN_OK : failed());
    for (int32_t i = 0; i < loop->state_count; i++) {
        const value first = part_of_input(call, i, given[i]);
        TRY(value_copy(&loop->state[i], &first));
    }
    int axis = 0;
    TRY(positive_axis(entry(call, "scan_input_axes", 0), rank_of(scanned[0]), &axis));
    for (int64_t number = 0; number < tn_tensor_dim(scanned[0], axis); number++) {
        tn_scope *scope = tn_scope_begin();
        TRY(scope ? TN_OK : failed());
        tn_status status = step(loop, scanned, items, number);
        tn_scope_end(scope);
        TRY(status);
    }
    for (int32_t i = 0; i < output_count(call); i++) {
        int32_t series = i - loop->state_count;
        if (series >= loop->series_count) {
            return misfit("its body has no result %d", i);
        }
        results[i].type = series < 0 ? loop->state[i].type : series_type(loop, series);
        results[i].tensor =
            series < 0 ? tn_clone(value_tensor(call, &loop->state[i]))
                       : stacked_series(loop, series, entry(call, "scan_output_axes", series),
                                        entry(call, "scan_output_directions", series));
        TRY(results[i].tensor ? TN_OK : failed());
    }
    return TN_OK;
}

/* Scans the inputs, or with a `batch` of 0 or more that item of each. */
static tn_status scan(node_call *call, int64_t batch, scan_result *results)
{
    int32_t first = batch >= 0, count = input_count(call) - first;
    int64_t scanned = int_attribute(call, "num_scan_inputs", 0);
    if (scanned < 1 || scanned > count) {
        return misfit("num_scan_inputs: expected 1 to %d, got %" PRId64, count, scanned);
    }
    const tn_tensor **given = call_memory(call, (size_t)count, sizeof(void *));
    TRY(given ? TN_OK : failed());
    for (int32_t i = 0; i < count; i++) {
        given[i] = first ? item_of(input(call, i + 1), 0, batch) : input(call, i);
        TRY(given[i] ? TN_OK : failed());
    }
    iteration loop = {.state_count = count - (int32_t)scanned, .after = (int32_t)scanned};
    tn_status status = iteration_begin(&loop, call);
    status = status == TN_OK ? run_scan(&loop, given, results) : status;
    iteration_end(&loop);
    return status;
}

static tn_status read_batch(const node_call *call, int64_t *batch)
{
    for (int32_t i = 1; i == 1 || i < input_count(call); i++) {
        tn_shape shape = input_shape(call, i);
        if (shape.rank < 1 || shape.dims[0] < 1 || shape.dims[0] > INT32_MAX ||
            (i > 1 && shape.dims[0] != *batch)) {
            return misfit("input %d: expected one batch size in all inputs, from 1 to %d", i,
                          INT32_MAX);
        }
        *batch = shape.dims[0];
    }
    return TN_OK;
}

static tn_status scan_batch(node_call *call, scan_result *results)
{
    int64_t batch = 0, count = output_count(call);
    TRY(read_batch(call, &batch));
    const tn_tensor **parts = call_memory(call, (size_t)(count * batch), sizeof(void *));
    TRY(parts ? TN_OK : failed());
    for (int64_t member = 0; member < batch; member++) {
        TRY(scan(call, member, results));
        for (int64_t i = 0; i < count; i++) {
            parts[i * batch + member] = results[i].tensor;
        }
    }
    for (int64_t i = 0; i < count; i++) {
        results[i].tensor = tn_stack(parts + i * batch, (int32_t)batch, 0);
    }
    return TN_OK;
}

static tn_status map_scan(node_call *call)
{
    scan_result *results = call_memory(call, (size_t)output_count(call), sizeof *results);
    TRY(results ? TN_OK : failed());
    TRY(call_opset(call) < 9 ? scan_batch(call, results) : scan(call, -1, results));
    for (int32_t i = 0; i < output_count(call); i++) {
        TRY(give_as(call, i, results[i].tensor, results[i].type));
    }
    return TN_OK;
}

static const char *lack_of_scan(const node_call *call)
{
    return call_opset(call) < 9 && has_input(call, 0) ? "sequence_lens" : NULL;
}

const op_mapping scan_mappings[] = {
    {"Scan", map_scan, INPUTS(0, ANY_COUNT), OUTPUTS(ANY_COUNT),
     ATTRIBUTES(REQUIRED(GRAPH, "body"), REQUIRED(INT, "num_scan_inputs"), INTS("directions"),
                INTS("scan_input_axes"), INTS("scan_input_directions"), INTS("scan_output_axes"),
                INTS("scan_output_directions")),
     .traits = MAPS_CONTAINERS, .lack = lack_of_scan},
    {0},
};
