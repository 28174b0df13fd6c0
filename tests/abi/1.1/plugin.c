/* A plugin as a vendor would have shipped it for ABI 1.1. It offers each capability that came with
 * that version, and loads into a 1.0 host as a backend with one kernel. Like the headers beside it,
 * it is never brought up to date. */
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin_collective.h>
#include <tenon/plugin_contents.h>
#include <tenon/plugin_graph.h>
#include <tenon/plugin_services.h>
#include <tenon/plugin_stream.h>

static const tn_host *host;
static bool host_has_services;

/* Tells the test which function was called. The instance is the backend. */
static tn_status note(const tn_context *at, const char *what)
{
    host->log(at->instance, TN_LOG_INFO, "called %s", what);
    return TN_OK;
}

static tn_status create(tn_backend *backend, void **instance)
{
    *instance = backend;
    if (!host_has_services) {
        return TN_OK;
    }
    const char *firmware = "none";
    tn_describe_option(host, backend, "firmware", NULL, "the file to start the card with");
    tn_status status = host->services->option_path(backend, "firmware", &firmware);
    host->log(backend, TN_LOG_INFO, "the firmware is %s", firmware);
    return status;
}

static void say_goodbye(void *instance)
{
    host->log(instance, TN_LOG_INFO, "called at_exit");
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    (void)instance;
    const tn_device_desc desc = {.size = sizeof desc, .model = "Frozen"};
    return host->add_device(backend, &desc);
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    (void)at;
    *buffer = aligned_alloc(request->alignment, request->bytes);
    return *buffer ? TN_OK : host->fail(TN_ERR_OUT_OF_MEMORY, "the card is full");
}

static void release(const tn_context *at, void *buffer, size_t bytes)
{
    (void)at, (void)bytes;
    free(buffer);
}

static tn_status upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    (void)at;
    memcpy((char *)buffer + offset, from, bytes);
    return TN_OK;
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    return upload(at, to, 0, (char *)buffer + offset, bytes);
}

/* A kernel, which keeps its weight as an attachment. */

static tn_status pack(const tn_call *call, const tn_attachment *wanted, void *buffer)
{
    memcpy(buffer, tn_operand_data(wanted->source), wanted->bytes);
    return note(call->context, "fill");
}

static tn_status linear(const tn_call *call)
{
    const tn_operand *weight = call->inputs[1], *bias = call->inputs[2];
    const tn_attachment wanted = {.size = sizeof wanted,
                                  .source = weight,
                                  .key = "rows",
                                  .key_bytes = 4,
                                  .bytes = (size_t)weight->count * sizeof(float),
                                  .fill = pack};
    void *packed = NULL;
    tn_status status = host_has_services ? host->contents->attach(call, &wanted, &packed) : TN_OK;
    const float *x = tn_operand_data(call->inputs[0]);
    const float *w = packed ? packed : tn_operand_data(weight);
    float *out = tn_operand_data(call->outputs[0]);
    int64_t columns = weight->dims[0], depth = weight->dims[1];
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        double sum = bias ? ((const float *)tn_operand_data(bias))[i % columns] : 0;
        for (int64_t k = 0; k < depth; k++) {
            sum += (double)x[i / columns * depth + k] * w[i % columns * depth + k];
        }
        out[i] = (float)sum;
    }
    return status;
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    (void)at;
    const tn_kernel kernel = {.size = sizeof kernel,
                              .op = TN_OP_LINEAR,
                              .dtypes = TN_DTYPE_BIT(TN_F32),
                              .function = linear,
                              .abi_minor = 1};
    return host->add_kernel(device, &kernel);
}

/* Groups: chains of leaky_relu, each of which becomes the list of its slopes. */

enum { LONGEST_CHAIN = 8 };

typedef struct {
    int32_t count;
    float slopes[LONGEST_CHAIN];
} chain;

static tn_dtype_set node_dtypes(const tn_context *at, tn_op op)
{
    (void)at;
    return op == TN_OP_LEAKY_RELU ? TN_DTYPE_BIT(TN_F32) : 0;
}

static bool takes(void *context, const tn_subgraph *offer, int32_t node)
{
    (void)context;
    return offer->nodes[node]->inputs[0]->whole;
}

static tn_status claim(const tn_context *at, const tn_subgraph *offer)
{
    (void)at;
    const tn_claim_rule rule = {.size = sizeof rule, .takes = takes};
    return host->graphs->claim_by_rule(offer, &rule);
}

static tn_status load(const tn_context *at, const tn_subgraph *group, const void *bytes,
                      size_t count, void **compiled)
{
    *compiled = count == sizeof(chain) ? malloc(count) : NULL;
    if (!*compiled) {
        return host->fail(TN_ERR_OUT_OF_MEMORY, "no room for a chain");
    }
    memcpy(*compiled, bytes, count);
    return note(at, group ? "load" : "compile");
}

static tn_status compile(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    if (group->input_count != 1 || group->output_count != 1 || group->node_count > LONGEST_CHAIN ||
        group->values[1]->role != TN_VALUE_OUTPUT) {
        return TN_DECLINED;
    }
    chain made = {.count = group->node_count};
    for (int32_t i = 0; i < made.count; i++) {
        made.slopes[i] = (float)group->nodes[i]->attrs->alpha;
    }
    return load(at, NULL, &made, sizeof made, compiled);
}

static tn_status run_chain(const tn_call *call)
{
    const chain *steps = call->data;
    const float *x = tn_operand_data(call->inputs[0]);
    float *out = tn_operand_data(call->outputs[0]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        out[i] = x[i];
        for (int32_t step = 0; step < steps->count; step++) {
            out[i] = out[i] < 0 ? out[i] * steps->slopes[step] : out[i];
        }
    }
    return TN_OK;
}

static void free_object(const tn_context *at, void *object)
{
    (void)at;
    free(object);
}

static const char *driver(const tn_context *at)
{
    (void)at;
    return "frozen 1.1";
}

static tn_status save(const tn_context *at, void *compiled, tn_write_fn write, void *sink)
{
    (void)at;
    return write(sink, compiled, sizeof(chain));
}

/* Streams, whose work is done as it is queued. An event is whether it was recorded. */

static tn_status open_stream(void *device, void **stream)
{
    (void)device;
    *stream = malloc(1);
    return *stream ? TN_OK : host->fail(TN_ERR_OUT_OF_MEMORY, "no room for a stream");
}

static void close_stream(void *device, void *stream)
{
    (void)device;
    free(stream);
}

static tn_status sync_stream(const tn_context *at)
{
    return at->stream ? TN_OK : host->fail(TN_ERR_PLUGIN, "the stream is not open");
}

static tn_status create_event(const tn_context *at, bool timed, void **event)
{
    (void)at, (void)timed;
    *event = calloc(1, sizeof(bool));
    return *event ? TN_OK : host->fail(TN_ERR_OUT_OF_MEMORY, "no room for an event");
}

static tn_status record_event(const tn_context *at, void *event)
{
    *(bool *)event = true;
    return sync_stream(at);
}

static tn_status wait_event(const tn_context *at, void *event)
{
    return *(bool *)event ? note(at, "wait_event") : host->fail(TN_ERR_PLUGIN, "never recorded");
}

static tn_status query_event(const tn_context *at, void *event, bool *reached)
{
    *reached = *(bool *)event;
    return sync_stream(at);
}

static tn_status sync_event(const tn_context *at, void *event)
{
    (void)event;
    return sync_stream(at);
}

/* An engine for groups of one rank. */

static tn_status make_id(const tn_context *at, tn_communicator_id *id)
{
    memset(id->bytes, 'f', sizeof id->bytes);
    return note(at, "make_id");
}

static tn_status join(const tn_context *at, tn_membership *member, void **group)
{
    *group = NULL;
    bool alone = member->id->bytes[0] == 'f' && member->rank == 0 && member->rank_count == 1;
    return alone ? note(at, "join") : host->fail(TN_ERR_PEER, "the card has no link");
}

static void leave(const tn_context *at, void *group, bool broken)
{
    (void)group;
    note(at, broken ? "leave when broken" : "leave");
}

static tn_status run_collective(const tn_context *at, void *group, const tn_collective *call)
{
    (void)group;
    size_t bytes = (size_t)call->count * (call->dtype == TN_U8 ? 1 : sizeof(float));
    if (call->dtype != TN_U8 && call->dtype != TN_F32) {
        return host->fail(TN_ERR_UNSUPPORTED_DTYPE, "the link takes only f32");
    }
    return upload(at, call->output, call->output_offset, (char *)call->input + call->input_offset,
                  bytes);
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_graph_backend graphs = {
        .size = sizeof graphs,
        .abi_minor = 1,
        .dtypes = node_dtypes,
        .claim = claim,
        .compile = compile,
        .run = run_chain,
        .release = free_object,
        .driver = driver,
        .save = save,
        .load = load,
    };
    static const tn_stream_backend streams = {
        .size = sizeof streams,
        .create_event = create_event,
        .destroy_event = free_object,
        .record_event = record_event,
        .wait_event = wait_event,
        .sync_event = sync_event,
        .query_event = query_event,
    };
    static const tn_collective_engine engine = {
        .size = sizeof engine,
        .name = "frozen-link",
        .make_id = make_id,
        .join = join,
        .leave = leave,
        .run = run_collective,
    };
    static const tn_plugin plugin = {
        .size = sizeof plugin,
        .abi = TN_ABI_VERSION,
        .description = "Frozen 1.1",
        .create = create,
        .list_devices = list_devices,
        .allocate = allocate,
        .free = release,
        .upload = upload,
        .download = download,
        .open_stream = open_stream,
        .close_stream = close_stream,
        .sync = sync_stream,
        .list_kernels = list_kernels,
        .graphs = &graphs,
        .at_exit = say_goodbye,
        .streams = &streams,
        .collectives = &engine,
    };
    host = services;
    host_has_services = TN_ABI_MINOR(host_abi) >= 1;
    return TN_ABI_MAJOR(host_abi) == 1 ? &plugin : NULL;
}
