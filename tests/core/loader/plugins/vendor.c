/* A plugin whose only kernels are those of its custom ops, which have compositions. Its keys:
 *
 *   absent    it has no device (false)
 *   fault     what is wrong with vendor.swiglu: none, beta (it is ignored), tail (the last element
 *             of an odd count is off), shape (its rule gives another), or text (of its composition)
 *   graphs    vendor.swiglu has no kernel, and the plugin takes it as a node (false)
 *   relaxed   vendor.swiglu needs that precision, and is off by 1e-5 of its result (false)
 */
#include "plain_table.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin_graph.h>

#ifndef NEWER
#define NEWER 0 /* by how many minor versions of the ABI */
#endif

static const tn_host *host;

typedef enum vendor_fault {
    NO_FAULT,
    FAULT_BETA,
    FAULT_TAIL,
    FAULT_SHAPE,
    FAULT_TEXT
} vendor_fault;

typedef struct vendor {
    bool absent, graphs, relaxed;
    int32_t fault;
    atomic_int calls; /* of its kernels and groups; the extension "vendor.calls" */
} vendor;

static tn_status swiglu_with(const tn_call *call, float beta)
{
    vendor *self = call->context->instance;
    const float *gate = tn_operand_data(call->inputs[0]), *up = tn_operand_data(call->inputs[1]);
    float *out = tn_operand_data(call->outputs[0]);
    int64_t count = call->outputs[0]->count;
    self->calls++;
    beta = self->fault == FAULT_BETA ? 1 : beta;
    for (int64_t i = 0; i < count; i++) {
        out[i] = gate[i] / (1 + expf(-beta * gate[i])) * up[i] * (self->relaxed ? 1.00001F : 1);
    }
    out[count - 1] += self->fault == FAULT_TAIL && count % 2 ? 0.01F : 0;
    return TN_OK;
}

static tn_status swiglu(const tn_call *call)
{
    int64_t count = call->outputs[0]->count;
    bool broadcasts = call->inputs[0]->count != count || call->inputs[1]->count != count;
    return broadcasts ? TN_DECLINED : swiglu_with(call, (float)call->attrs->custom[0].real);
}

static tn_status flattened(const tn_call *call, tn_output_type *const *outputs)
{
    outputs[0]->shape = (tn_shape){1, {call->inputs[0]->count}};
    return TN_OK;
}

/* Gives 3 x, or with two inputs 3 times the second, which is its gradient. */
static tn_status thrice(const tn_call *call)
{
    const tn_operand *x = call->inputs[call->input_count - 1];
    ((vendor *)call->context->instance)->calls++;
    for (int64_t i = 0; i < x->count; i++) {
        ((float *)tn_operand_data(call->outputs[0]))[i] = 3 * ((float *)tn_operand_data(x))[i];
    }
    return TN_OK;
}

static tn_status same_shape(const tn_call *call, tn_output_type *const *outputs)
{
    (void)outputs;
    return call->inputs[0]->dtype == TN_F32 ? TN_OK : host->fail(TN_ERR_PLUGIN, "expected f32");
}

static tn_status add_ops(tn_backend *backend, const vendor *self)
{
    const tn_custom_op ops[] = {
        {.name = "vendor.swiglu",
         .input_count = 2,
         .attributes = "beta=1",
         .composition = self->fault == FAULT_TEXT ? "gate, up -> sigmiod(gate)"
                                                  : "gate, up -> gate * sigmoid(beta * gate) * up",
         .infer = self->fault == FAULT_SHAPE ? flattened : NULL,
         .function = self->graphs ? NULL : swiglu,
         .precision = self->relaxed ? TN_PRECISION_RELAXED : TN_PRECISION_STRICT},
        {.name = "vendor.thrice",
         .input_count = 1,
         .composition = "x -> 3 * x",
         .infer = same_shape,
         .function = thrice,
         .gradient = "vendor.thrice_back"},
        {.name = "vendor.thrice_back", .input_count = 2, .infer = same_shape, .function = thrice},
        {.name = "vendor.lookup",
         .input_count = 3,
         .composition = "table, rows, w -> y = matmul(take(table, rows), w); vendor.swiglu(y, y)"},
    };
    tn_status status = TN_OK;
    for (size_t i = 0; i < sizeof ops / sizeof ops[0] && status == TN_OK; i++) {
        tn_custom_op op = ops[i];
        op.size = sizeof op;
        op.output_count = 1;
        op.composition = NEWER && op.composition ? "x -> op_of_the_future(x)" : op.composition;
        op.dtypes = op.function || i == 0 ? TN_DTYPE_BIT(TN_F32) : 0;
        status = host->add_op(backend, &op);
    }
    return status;
}

static tn_status create(tn_backend *backend, void **instance)
{
    static const char *const faults[] = {"none", "beta", "tail", "shape", "text", NULL};
    vendor *self = *instance = calloc(1, sizeof *self);
    if (self && host->option_bool(backend, "absent", &self->absent) == TN_OK &&
        host->option_bool(backend, "graphs", &self->graphs) == TN_OK &&
        host->option_bool(backend, "relaxed", &self->relaxed) == TN_OK &&
        host->option_choice(backend, "fault", faults, &self->fault) == TN_OK) {
        return TN_OK;
    }
    free(self);
    return TN_ERR_CONFIG;
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    const vendor *self = instance;
    tn_status status = add_ops(backend, self);
    if (status != TN_OK || self->absent) {
        return status != TN_OK ? status : host->fail(TN_ERR_NO_DEVICE, "no card is plugged in");
    }
    return host->add_device(backend, &(tn_device_desc){sizeof(tn_device_desc), .model = "Vendor"});
}

static tn_dtype_set offered(const tn_context *at, tn_op op)
{
    return op == TN_OP_NONE && ((vendor *)at->instance)->graphs ? TN_DTYPES_FLOAT : 0;
}

/* It leaves a node that broadcasts, or whose inputs are one value. */
static tn_status claim(const tn_context *at, const tn_subgraph *offer)
{
    (void)at;
    tn_status status = TN_OK;
    for (int32_t i = 0; i < offer->node_count && status == TN_OK; i++) {
        const tn_node *node = offer->nodes[i];
        if (node->offered && strcmp(node->name, "vendor.swiglu") == 0 &&
            node->inputs[0]->value != node->inputs[1]->value &&
            node->inputs[0]->layout->count == node->outputs[0]->layout->count &&
            node->inputs[1]->layout->count == node->outputs[0]->layout->count) {
            status = host->graphs->claim(offer, &i, 1);
        }
    }
    return status;
}

static tn_status compile(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    (void)at;
    float *beta = *compiled = malloc(sizeof *beta);
    if (beta) {
        *beta = (float)group->nodes[0]->attrs->custom[0].real;
    }
    return beta ? TN_OK : TN_ERR_OUT_OF_MEMORY;
}

static tn_status run(const tn_call *call)
{
    return swiglu_with(call, *(const float *)call->data);
}

static void release(const tn_context *at, void *compiled)
{
    (void)at;
    free(compiled);
}

static const void *extension(void *instance, const char *name)
{
    return strcmp(name, "vendor.calls") == 0 ? &((vendor *)instance)->calls : NULL;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_graph_backend graphs = {.size = sizeof graphs,
                                            .dtypes = offered,
                                            .claim = claim,
                                            .compile = compile,
                                            .run = run,
                                            .release = release};
    static tn_plugin plugin;
    (void)host_abi;
    host = services;
    plugin = plain_table(services);
    plugin.abi += NEWER;
    plugin.create = create;
    plugin.destroy = free;
    plugin.list_devices = list_devices;
    plugin.extension = extension;
    plugin.graphs = &graphs;
    return &plugin;
}
