/* The kernels that stand in for those which a plugin lacks, and run each call as a group of one
 * node. To the rest of the core they are kernels like any other. */
#include "base/layout.h"
#include "base/op_table.h"
#include "base/types/dtype.h"
#include "graph/plugin/claims.h"
#include "graph/plugin/eager_groups.h"
#include "graph/plugin/group_key.h"
#include "graph/plugin/one_node.h"
#include "runtime/device/kernels.h"
#include "tensor/copy/copy.h"

#include <stdlib.h>

static tn_status offer_and_compile(tn_device *device, const tn_subgraph *group, compiled_group *out)
{
    tn_subgraph offer = *group;
    offer.input_count = offer.output_count = 0;
    int32_t claimed = NO_GROUP;
    TRY(claims_collect(device, &offer, &(grouping){.group_of = &claimed}));
    return claimed == NO_GROUP ? TN_DECLINED : group_compile(device, group, true, out);
}

/* A reference, or NULL on failure. A failure is not kept, since it may pass. */
static eager_group *find_or_compile(tn_device *device, const tn_subgraph *group)
{
    eager_groups *known = device->hardware->graphs.eager;
    digest key = group_structure_key(device, group);
    if (hardware_has_streams(device->hardware)) {
        key.low += (uint64_t)device->stream->number; /* a group may keep state between its runs */
    }
    eager_group *found = eager_groups_find(known, key);
    if (found) {
        return found;
    }
    eager_group *made = calloc(1, sizeof *made);
    if (!made) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a compiled op");
    }
    tn_status status = offer_and_compile(device, group, &made->compiled);
    if (status != TN_OK && status != TN_DECLINED) {
        free(made);
        return NULL;
    }
    made->device = device;
    made->key = key;
    made->declined = status == TN_DECLINED;
    eager_groups_add(known, made);
    return made;
}

static tn_status run_group(const kernel_call *outer, const one_node *graph, void *handle)
{
    kernel_call frame = {.call = {.size = sizeof frame.call,
                                  .context = outer->call.context,
                                  .data = handle,
                                  .attrs = &no_attrs,
                                  .input_count = graph->group.input_count,
                                  .output_count = graph->group.output_count,
                                  .inputs = graph->operands,
                                  .outputs = graph->operands + graph->group.input_count},
                         .origin = outer->origin,
                         .device = outer->device};
    tn_status status = kernel_run_again(outer->device->hardware->graphs.table.run, &frame);
    return status == TN_DECLINED
               ? fail(TN_ERR_PLUGIN, "the plugin declined to run a group that it had compiled")
               : status;
}

static bool takes_any_input(const hardware *on, tn_op op)
{
    return on->graphs.table.flags & TN_GRAPH_STRIDED || op == TN_OP_ASSIGN;
}

/* A kernel that writes in place is given any strides, even where the plugin wants whole inputs. */
static tn_status make_whole(const kernel_call *frame, const tn_operand **input, tn_operand *copy)
{
    const tn_operand *view = *input;
    if (!view || view->immediate || layout_is_dense(view)) {
        return TN_OK;
    }
    layout_init(copy, view->dtype, view->rank, view->dims);
    TRY(device_scratch(&frame->call, tn_dtype_bytes(view->dtype, view->count), &copy->buffer));
    *input = copy;
    return view_copy(frame->device, copy, view);
}

/* The kernel's data is the row of its dtype. */
static tn_status run_as_graph(const tn_call *given)
{
    const kernel_call *frame = (const kernel_call *)given;
    const tn_operand *inputs[MAX_KERNEL_INPUTS];
    tn_operand copies[MAX_KERNEL_INPUTS];
    tn_call call = *given;
    call.inputs = inputs;
    for (int32_t i = 0; i < call.input_count; i++) {
        inputs[i] = given->inputs[i];
        if (!takes_any_input(frame->device->hardware, call.op)) {
            TRY(make_whole(frame, &inputs[i], &copies[i]));
        }
    }
    one_node graph;
    if (!one_node_init(&graph, &call, (tn_dtype)((const dtype_traits *)call.data - dtype_table))) {
        return TN_DECLINED;
    }
    tn_device *device = frame->device->plain;
    eager_group *group = find_or_compile(device, &graph.group);
    if (!group) {
        return failed();
    }
    tn_status status =
        group->declined ? TN_DECLINED : run_group(frame, &graph, group->compiled.handle);
    eager_group_drop(group);
    return status;
}

/* The `to_dtypes` for which the plugin takes nodes, and has no kernel. */
static tn_dtype_set results_to_serve(const hardware *on, tn_op op, tn_dtype dtype)
{
    tn_dtype_set results = dtype == TN_QFLOAT ? TN_DTYPES_FLOAT : UINT64_MAX;
    results &= op_has(op, OP_CONVERTS | OP_MIXES) ? on->graphs.to_dtypes[op][dtype] : UINT64_MAX;
    for (const kernel *own = on->kernels.first[op][dtype]; own; own = own->next) {
        results &= dtype_in(dtype, own->dtypes) ? ~own->to_dtypes : UINT64_MAX;
    }
    return results;
}

static tn_status add_kernel(hardware *on, tn_op op, tn_dtype dtype)
{
    bool strided = takes_any_input(on, op) || op_has(op, OP_WRITES);
    bool mixes = on->graphs.table.flags & TN_GRAPH_HALF_WEIGHTS;
    const kernel stand_in = {.function = run_as_graph,
                             .data = &dtype_table[dtype],
                             .flags = TN_KERNEL_IMMEDIATE | (strided ? TN_KERNEL_STRIDED : 0) |
                                      (mixes ? TN_KERNEL_HALF_WEIGHTS : 0),
                             .abi_minor = on->graphs.table.abi_minor,
                             .dtypes = TN_DTYPE_BIT(dtype),
                             .to_dtypes = results_to_serve(on, op, dtype),
                             .precision = on->graphs.precisions[op][dtype],
                             .is_graph = true};
    if (!stand_in.to_dtypes) {
        return TN_OK;
    }
    if (!on->graphs.eager && !(on->graphs.eager = eager_groups_new())) {
        return failed();
    }
    return kernel_table_append(&on->kernels, op, &stand_in);
}

tn_status graph_kernels_add(tn_device *device)
{
    hardware *on = device->hardware;
    for (tn_op op = TN_OP_NONE + 1; op < TN_OP_COUNT; op++) {
        tn_dtype_set wanted = op_has(op, OP_NO_KERNEL) ? 0 : on->graphs.dtypes[op];
        for (tn_dtype dtype = 0; dtype < TN_DTYPE_COUNT; dtype++) {
            TRY(dtype_in(dtype, wanted) ? add_kernel(on, op, dtype) : TN_OK);
        }
    }
    return TN_OK;
}

void graph_kernels_close(tn_device *device)
{
    if (device->hardware->graphs.eager) {
        eager_groups_free(device->hardware->graphs.eager, device);
    }
}
