/* The plugin WRAPPED, each of whose functions fails when the plan says so. It also counts the
 * objects that the core has been given and has not yet given back. With SHIELDED, the plugin's own
 * allocations never fail, which is for one that does not check them. */
#include "plan.h"

#include <dlfcn.h>
#include <tenon/plugin_collective.h>
#include <tenon/plugin_graph.h>
#include <tenon/plugin_stream.h>

static const tn_host *host;
static const tn_plugin *own;

static tn_status fault_at(const char *site)
{
    return plan_refuses(PLUGIN_CALL, site) ? host->fail(plan->status, PLANNED_FAILURE) : TN_OK;
}

static void shield(void)
{
    plan->shields += SHIELDED;
}

static tn_status unshielded(tn_status status)
{
    plan->shields -= SHIELDED;
    return status;
}

/* Makes the call, unless the function of that name is to fail. */
#define AT(site, call) (fault_at(site) != TN_OK ? plan->status : (shield(), unshielded(call)))
#define OR_FAIL(call) AT(__func__, call)

static tn_status made(plugin_object kind, tn_status status)
{
    plan->alive[kind] += status == TN_OK;
    return status;
}

/* Kernels. Each has a row here as its `data`, which the next runtime uses again. */

static tn_kernel kernels[8192];
static size_t kernel_count;
static int instances;

/* The services find their way from the call's address, so it is changed where it lies. */
static tn_status kernel(const tn_call *given)
{
    tn_call *call = (tn_call *)given;
    const tn_kernel *row = call->data;
    call->data = row->data;
    tn_status status = OR_FAIL(row->function(call));
    call->data = row;
    return status;
}

static tn_status add_kernel(tn_device *device, const tn_kernel *given)
{
    if (kernel_count == sizeof kernels / sizeof *kernels) {
        return host->fail(TN_ERR_PLUGIN, "too many kernels");
    }
    tn_kernel shown = kernels[kernel_count] = *given;
    shown.function = kernel;
    shown.data = &kernels[kernel_count++];
    return host->add_kernel(device, &shown);
}

/* tn_plugin */

static tn_status create(tn_backend *backend, void **instance)
{
    tn_status status = OR_FAIL(own->create ? own->create(backend, instance) : TN_OK);
    instances += status == TN_OK;
    return made(INSTANCES, status);
}

static void destroy(void *instance)
{
    plan->alive[INSTANCES]--;
    kernel_count = --instances ? kernel_count : 0;
    if (own->destroy) {
        own->destroy(instance);
    }
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    return OR_FAIL(own->list_devices(instance, backend));
}

static tn_status open_device(void *instance, int32_t index, void **device)
{
    return made(DEVICES,
                OR_FAIL(own->open_device ? own->open_device(instance, index, device) : TN_OK));
}

static void close_device(void *instance, void *device)
{
    plan->alive[DEVICES]--;
    if (own->close_device) {
        own->close_device(instance, device);
    }
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    return OR_FAIL(own->list_kernels(at, device));
}

/* The core frees the memory of a lost device without waiting, since no work will touch it. The
 * wrapped plugin has lost nothing, so it must first finish what is queued. */
static tn_context streams[8];

static void finish_lost_work(void)
{
    for (size_t i = 0; i < sizeof streams / sizeof *streams; i++) {
        if (streams[i].stream && plan->spared < 0 && plan->status == TN_ERR_DEVICE_LOST) {
            (void)own->sync(&streams[i]);
        }
    }
}

static void replace_stream(const void *old, tn_context with)
{
    for (size_t i = 0; own->streams && i < sizeof streams / sizeof *streams; i++) {
        if (streams[i].stream == old) {
            streams[i] = with;
            return;
        }
    }
}

/* The one plugin with streams has its instance as its device. */
static tn_status open_stream(void *device, void **stream)
{
    tn_status status = OR_FAIL(own->open_stream(device, stream));
    if (status == TN_OK) {
        replace_stream(NULL, (tn_context){.instance = device, .stream = *stream});
    }
    return made(STREAMS, status);
}

static void close_stream(void *device, void *stream)
{
    plan->alive[STREAMS]--;
    replace_stream(stream, (tn_context){0});
    own->close_stream(device, stream);
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    return made(BUFFERS, OR_FAIL(own->allocate(at, request, buffer)));
}

static void free_buffer(const tn_context *at, void *buffer, size_t bytes)
{
    plan->alive[BUFFERS]--;
    finish_lost_work();
    own->free(at, buffer, bytes);
}

static tn_status upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    return OR_FAIL(own->upload(at, buffer, offset, from, bytes));
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    return OR_FAIL(own->download(at, buffer, offset, to, bytes));
}

static tn_status copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes)
{
    return OR_FAIL(own->copy(to, to_buffer, to_offset, from, from_buffer, from_offset, bytes));
}

/* As on a real device, it has waited by the time that it reports a failure. */
static tn_status sync_stream(const tn_context *at)
{
    tn_status status = own->sync(at);
    return status == TN_OK ? fault_at("sync") : status;
}

/* tn_graph_backend */

static tn_status claim(const tn_context *at, const tn_subgraph *offer)
{
    return OR_FAIL(own->graphs->claim(at, offer));
}

static tn_status compile(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    return made(GROUPS, OR_FAIL(own->graphs->compile(at, group, compiled)));
}

static tn_status run_group(const tn_call *call)
{
    return OR_FAIL(own->graphs->run(call));
}

static void release_group(const tn_context *at, void *compiled)
{
    plan->alive[GROUPS]--;
    own->graphs->release(at, compiled);
}

static tn_status save(const tn_context *at, void *compiled, tn_write_fn write, void *sink)
{
    return OR_FAIL(own->graphs->save(at, compiled, write, sink));
}

static tn_status load(const tn_context *at, const tn_subgraph *group, const void *bytes,
                      size_t count, void **compiled)
{
    return made(GROUPS, OR_FAIL(own->graphs->load(at, group, bytes, count, compiled)));
}

static tn_status capture(const tn_context *at, tn_work_fn function, void *work, void **captured)
{
    return made(CAPTURES, OR_FAIL(own->graphs->capture(at, function, work, captured)));
}

static tn_status replay(const tn_context *at, void *captured)
{
    return OR_FAIL(own->graphs->replay(at, captured));
}

static void release_capture(const tn_context *at, void *captured)
{
    plan->alive[CAPTURES]--;
    own->graphs->release_capture(at, captured);
}

/* tn_stream_backend */

static tn_status create_event(const tn_context *at, bool timed, void **event)
{
    return made(EVENTS, OR_FAIL(own->streams->create_event(at, timed, event)));
}

static void destroy_event(const tn_context *at, void *event)
{
    plan->alive[EVENTS]--;
    own->streams->destroy_event(at, event);
}

static tn_status record_event(const tn_context *at, void *event)
{
    return OR_FAIL(own->streams->record_event(at, event));
}

static tn_status wait_event(const tn_context *at, void *event)
{
    return OR_FAIL(own->streams->wait_event(at, event));
}

static tn_status sync_event(const tn_context *at, void *event)
{
    tn_status status = own->streams->sync_event(at, event);
    return status == TN_OK ? fault_at(__func__) : status;
}

static tn_status query_event(const tn_context *at, void *event, bool *reached)
{
    return OR_FAIL(own->streams->query_event(at, event, reached));
}

static tn_status elapsed(const tn_context *at, void *start, void *end, double *seconds)
{
    return OR_FAIL(own->streams->elapsed(at, start, end, seconds));
}

static tn_status allocate_pinned(const tn_context *at, const tn_allocation *request,
                                 tn_pinned *memory)
{
    return made(PINNED_BUFFERS, OR_FAIL(own->streams->allocate_pinned(at, request, memory)));
}

static void free_pinned(const tn_context *at, const tn_pinned *memory, size_t bytes)
{
    plan->alive[PINNED_BUFFERS]--;
    finish_lost_work();
    own->streams->free_pinned(at, memory, bytes);
}

static tn_status upload_pinned(const tn_context *at, void *buffer, size_t offset,
                               const tn_pinned *from, size_t from_offset, size_t bytes)
{
    return OR_FAIL(own->streams->upload_pinned(at, buffer, offset, from, from_offset, bytes));
}

static tn_status download_pinned(const tn_context *at, void *buffer, size_t offset,
                                 const tn_pinned *to, size_t to_offset, size_t bytes)
{
    return OR_FAIL(own->streams->download_pinned(at, buffer, offset, to, to_offset, bytes));
}

/* tn_collective_engine */

static tn_status start(const tn_context *at)
{
    return OR_FAIL(own->collectives->start(at));
}

static tn_status make_id(const tn_context *at, tn_communicator_id *id)
{
    return OR_FAIL(own->collectives->make_id(at, id));
}

static tn_status join(const tn_context *at, tn_membership *member, void **group)
{
    return made(MEMBERSHIPS, OR_FAIL(own->collectives->join(at, member, group)));
}

static void leave(const tn_context *at, void *group, bool broken)
{
    plan->alive[MEMBERSHIPS]--;
    own->collectives->leave(at, group, broken);
}

static tn_status run_engine(const tn_context *at, void *group, const tn_collective *call)
{
    return AT(call->is_message ? "message" : "collective", own->collectives->run(at, group, call));
}

/* A function that the plugin lacks stays absent. */
#define WRAP_AS(field, function) (table.field = table.field ? (function) : NULL)
#define WRAP(field) WRAP_AS(field, field)

static const tn_graph_backend *wrap_graphs(void)
{
    static tn_graph_backend table;
    table = *own->graphs;
    WRAP(claim), WRAP(compile), WRAP_AS(run, run_group), WRAP_AS(release, release_group);
    WRAP(save), WRAP(load), WRAP(capture), WRAP(replay), WRAP(release_capture);
    return &table;
}

static const tn_stream_backend *wrap_streams(void)
{
    static tn_stream_backend table;
    table = *own->streams;
    WRAP(create_event), WRAP(destroy_event), WRAP(record_event), WRAP(wait_event);
    WRAP(sync_event), WRAP(query_event), WRAP(elapsed);
    WRAP(allocate_pinned), WRAP(free_pinned), WRAP(upload_pinned), WRAP(download_pinned);
    return &table;
}

static const tn_collective_engine *wrap_engine(void)
{
    static tn_collective_engine table;
    table = *own->collectives;
    WRAP(start), WRAP(make_id), WRAP(join), WRAP(leave), WRAP_AS(run, run_engine);
    return &table;
}

static const tn_plugin *wrap_plugin(void)
{
    static tn_plugin table;
    table = *own;
    if (table.list_devices) {
        table.create = create, table.destroy = destroy;
        table.open_device = open_device, table.close_device = close_device;
    }
    WRAP(list_devices), WRAP(list_kernels), WRAP(open_stream), WRAP(close_stream);
    WRAP(allocate), WRAP_AS(free, free_buffer), WRAP(upload), WRAP(download), WRAP(copy);
    WRAP_AS(sync, sync_stream), WRAP_AS(graphs, wrap_graphs()), WRAP_AS(streams, wrap_streams());
    WRAP_AS(collectives, wrap_engine());
    return &table;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static tn_host shown;
    static const tn_plugin *wrapped;
    if (wrapped) {
        return wrapped;
    }
    host = services;
    shown = *services;
    shown.add_kernel = add_kernel;
    if (!plan_map()) {
        host->fail(TN_ERR_PLUGIN, "the variable " PLAN_VARIABLE " names no plan");
        return NULL;
    }
    plan->shields++;
    void *library = dlopen(WRAPPED, RTLD_NOW);
    __typeof__(tn_plugin_entry) *entry =
        library ? (__typeof__(entry))dlsym(library, "tn_plugin_entry") : NULL;
    own = entry ? entry(host_abi, &shown) : NULL;
    plan->shields--;
    if (!own) {
        host->fail(TN_ERR_PLUGIN, "%s does not load", WRAPPED);
        return NULL;
    }
    return wrapped = wrap_plugin();
}
