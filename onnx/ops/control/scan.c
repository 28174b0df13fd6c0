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
        items[i] = result_value(call, item);
    }
    return iterate(loop, items);
}

/* `given` has the state and then the scanned inputs. `results` gets the state and the series. */
static tn_status run_scan(iteration *loop, const tn_tensor *const *given, const tn_tensor **results)
{
    node_call *call = loop->call;
    const tn_tensor *const *scanned = given + loop->state_count;
    value *items = call_memory(call, (size_t)loop->after, sizeof(value));
    TRY(items ? TN_OK : failed());
    for (int32_t i = 0; i < loop->state_count; i++) {
        const value first = result_value(call, given[i]);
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
        results[i] = series < 0
                         ? tn_clone(value_tensor(call, &loop->state[i]))
                         : stacked_series(loop, series, entry(call, "scan_output_axes", series),
                                          entry(call, "scan_output_directions", series));
        TRY(results[i] ? TN_OK : failed());
    }
    return TN_OK;
}

/* Scans the inputs, or with a `batch` of 0 or more that item of each. */
static tn_status scan(node_call *call, int64_t batch, const tn_tensor **results)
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

static tn_status map_scan(node_call *call)
{
    size_t count = (size_t)output_count(call);
    const tn_tensor **results = call_memory(call, 2 * count, sizeof(void *));
    TRY(results ? TN_OK : failed());
    if (call_opset(call) >= 9) {
        TRY(scan(call, -1, results));
    } else {
        const tn_tensor **latest = results + count;
        tn_shape first = input_shape(call, 1);
        TRY(first.rank > 0 && first.dims[0] > 0 ? TN_OK : misfit("expected a batch of 1 or more"));
        for (int64_t batch = 0; batch < first.dims[0]; batch++) {
            TRY(scan(call, batch, latest));
            for (size_t i = 0; i < count; i++) {
                const tn_tensor *both[] = {results[i], tn_unsqueeze(latest[i], TN_AXES(0))};
                results[i] = batch == 0 ? both[1] : tn_concat(both, 2, 0);
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        TRY(give(call, (int32_t)i, results[i]));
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
