/* SequenceMap. Its body takes an item of each input that is a sequence, and the others whole. */
#include "ops/control/iteration.h"

static tn_status map_items(iteration *loop, int64_t count)
{
    node_call *call = loop->call;
    value *items = call_memory(call, (size_t)loop->after, sizeof(value));
    TRY(items ? TN_OK : failed());
    for (int64_t number = 0; number < count; number++) {
        for (int32_t i = 0; i < loop->after; i++) {
            const value *given = input_value(call, i);
            items[i] = given->form == VALUE_SEQUENCE ? given->sequence->items[number] : *given;
        }
        TRY(iterate(loop, items));
    }
    for (int32_t i = 0; i < output_count(call) && i < loop->series_count; i++) {
        TRY(give_sequence(call, i, loop->series[i].items, count, series_type(loop, i)));
    }
    return TN_OK;
}

static tn_status map_sequence_map(node_call *call)
{
    const sequence *first = input_value(call, 0)->sequence;
    if (!first) {
        return misfit("input 0 must be a sequence");
    }
    for (int32_t i = 1; i < input_count(call); i++) {
        const value *given = input_value(call, i);
        TRY(given ? TN_OK : failed());
        if (given->form == VALUE_SEQUENCE && given->sequence->count != first->count) {
            return misfit("its sequences have lengths of %" PRId64 " and %" PRId64, first->count,
                          given->sequence->count);
        }
    }
    iteration loop = {.after = input_count(call)};
    tn_status status = iteration_begin(&loop, call);
    status = status == TN_OK ? map_items(&loop, first->count) : status;
    iteration_end(&loop);
    return status;
}

const op_mapping sequence_map_mappings[] = {
    {"SequenceMap", map_sequence_map, INPUTS(1, ANY_COUNT), OUTPUTS(ANY_COUNT),
     ATTRIBUTES(REQUIRED(GRAPH, "body")), .traits = MAPS_CONTAINERS},
    {0},
};
