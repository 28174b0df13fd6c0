/* The Tenon backend @NAME@, which has no kernels and takes whole graphs. Its "device" is heap
 * memory and its "compiled code" a list of steps: put your driver's and your compiler's calls in
 * their place. <tenon/plugin.h> and <tenon/plugin_graph.h> have the contract of each function. */
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin_graph.h>

#include "memory.inc"

/* An op that is not named here is composed from those that are, or runs on the host backend. */
static tn_dtype_set dtypes(const tn_context *at, tn_op op)
{
    (void)at;
    bool known = op == TN_OP_ADD || op == TN_OP_SUB || op == TN_OP_MUL || op == TN_OP_DIV;
    return known ? TN_DTYPE_BIT(TN_F32) : 0;
}

/* Whether broadcasting only repeats all of the input, as it does a scalar or a bias. */
static bool repeats(const tn_operand *input, const tn_operand *output)
{
    int64_t count = 1;
    for (int32_t back = 1; count < input->count; back++) {
        if (input->dims[input->rank - back] != output->dims[output->rank - back]) {
            return false;
        }
        count *= input->dims[input->rank - back];
    }
    return true;
}

static bool takes(void *context, const tn_subgraph *offer, int32_t index)
{
    (void)context;
    const tn_node *node = offer->nodes[index];
    return repeats(node->inputs[0]->layout, node->outputs[0]->layout) &&
           repeats(node->inputs[1]->layout, node->outputs[0]->layout);
}

/* The core makes groups of the nodes that the rule takes, as few and as large as can be. */
static tn_status claim(const tn_context *at, const tn_subgraph *offer)
{
    (void)at;
    const tn_claim_rule rule = {.size = sizeof rule, .takes = takes};
    return host->graphs->claim_by_rule(offer, &rule);
}

/* Where a step finds an operand. The table has no TN_GRAPH_STRIDED, so each is a whole value. */
typedef struct place {
    int64_t count;
    int64_t start; /* in the workspace, for a value that is internal */
    int32_t value; /* its number in the group, or TN_NO_VALUE for a scalar */
    float scalar;
} place;

typedef struct step {
    place a, b, result;
    int64_t op;
} step;

/* It holds no pointer and no padding, so its bytes can be saved as they are. */
typedef struct program {
    int64_t workspace; /* how many floats the internal values take */
    int64_t step_count;
    step steps[];
} program;

static size_t program_bytes(int64_t step_count)
{
    return sizeof(program) + (size_t)step_count * sizeof(step);
}

static place place_of(const tn_subgraph *group, const program *so_far, const tn_view *view)
{
    place found = {.count = view->layout->count, .value = view->value};
    if (view->value == TN_NO_VALUE) {
        found.scalar = *(const float *)view->layout->immediate;
    } else if (group->values[view->value]->role == TN_VALUE_INTERNAL) {
        found.start = so_far->steps[group->values[view->value]->producer].result.start;
    }
    return found;
}

static tn_status compile(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    (void)at;
    program *made = calloc(1, program_bytes(group->node_count));
    if (!made) {
        return host->fail(TN_ERR_OUT_OF_MEMORY, "no memory is left to compile a group");
    }
    for (int32_t i = 0; i < group->node_count; i++) {
        const tn_node *node = group->nodes[i];
        const tn_view *result = node->outputs[0];
        made->steps[made->step_count++] = (step){
            .op = node->op,
            .a = place_of(group, made, node->inputs[0]),
            .b = place_of(group, made, node->inputs[1]),
            .result = {result->layout->count, made->workspace, result->value, 0},
        };
        if (group->values[result->value]->role == TN_VALUE_INTERNAL) {
            made->workspace += result->layout->count;
        }
    }
    *compiled = made;
    return TN_OK;
}

/* A group's values are its inputs, then its outputs, and then those that are internal. */
static float *address_of(const tn_call *call, float *workspace, place *operand)
{
    int32_t output = operand->value - call->input_count;
    if (operand->value == TN_NO_VALUE) {
        return &operand->scalar;
    }
    if (output >= call->output_count) {
        return workspace + operand->start;
    }
    return tn_operand_data(output < 0 ? call->inputs[operand->value] : call->outputs[output]);
}

static float apply(int64_t op, float a, float b)
{
    if (op == TN_OP_ADD || op == TN_OP_SUB) {
        return op == TN_OP_ADD ? a + b : a - b;
    }
    return op == TN_OP_MUL ? a * b : a / b;
}

/* Several threads may run one program at once, so each run asks for a workspace of its own. */
static tn_status run(const tn_call *call)
{
    const program *code = call->data;
    void *workspace = NULL;
    tn_status status = host->scratch(call, (size_t)code->workspace * sizeof(float), &workspace);
    for (int64_t s = 0; s < code->step_count && status == TN_OK; s++) {
        step next = code->steps[s];
        const float *a = address_of(call, workspace, &next.a);
        const float *b = address_of(call, workspace, &next.b);
        float *result = address_of(call, workspace, &next.result);
        for (int64_t i = 0; i < next.result.count; i++) {
            result[i] = apply(next.op, a[i % next.a.count], b[i % next.b.count]);
        }
    }
    return status;
}

static void release_program(const tn_context *at, void *compiled)
{
    (void)at;
    free(compiled);
}

/* With these three, Tenon keeps compiled groups on disk. Name here what else the code depends on,
 * such as the versions of the driver and the firmware that are loaded. */
static const char *driver(const tn_context *at)
{
    (void)at;
    return "@NAME@ driver 1";
}

static tn_status save(const tn_context *at, void *compiled, tn_write_fn write, void *sink)
{
    (void)at;
    return write(sink, compiled, program_bytes(((const program *)compiled)->step_count));
}

static tn_status load(const tn_context *at, const tn_subgraph *group, const void *bytes,
                      size_t count, void **compiled)
{
    (void)at, (void)group;
    *compiled = malloc(count);
    if (!*compiled) {
        return host->fail(TN_ERR_OUT_OF_MEMORY, "no memory is left to load a group");
    }
    memcpy(*compiled, bytes, count);
    return TN_OK;
}

static const tn_graph_backend graphs = {
    .size = sizeof graphs,
    .abi_minor = 1,
    .dtypes = dtypes,
    .claim = claim,
    .compile = compile,
    .run = run,
    .release = release_program,
    .driver = driver,
    .save = save,
    .load = load,
};

/* A host of ABI 1.0 ignores `graphs`, and runs every op on the host backend. */
const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_plugin plugin = {
        .size = sizeof plugin,
        .abi = TN_ABI_VERSION,
        .description = "@NAME@ 0.1.0",
        .graphs = &graphs,
        .list_devices = list_devices,
        .allocate = allocate,
        .free = release,
        .upload = upload,
        .download = download,
    };
    (void)host_abi;
    host = services;
    return &plugin;
}
