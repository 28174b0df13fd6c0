/* The CPU plugin, whose kernels for the op number `op` decline their second call. Isolated, that
 * call has been posted, so the helper must run its op another way. It logs each of them.
 *
 * Built with CAPTURES it offers device graphs. A replay makes the
 * calls again. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <tenon/plugin_graph.h>

typedef struct wrapped {
    tn_kernel own;
    int calls;
} wrapped;

static const tn_host *host;
static tn_backend *section;
static const tn_plugin *cpu;
static wrapped kernels[4096];
static size_t kernel_count;
static atomic_int instances;
static int64_t fickle_op = -1;

/* The services find their way from the call's address, so it is changed where it lies. */
static tn_status run(const tn_call *given)
{
    tn_call *call = (tn_call *)given;
    wrapped *self = (wrapped *)call->data;
    if (call->context->stream == &section) { /* it is being captured */
        return TN_OK;
    }
    if (call->op == fickle_op && ++self->calls == 2) {
        host->log(section, TN_LOG_INFO, "declined");
        return TN_DECLINED;
    }
    call->data = self->own.data;
    tn_status status = self->own.function(call);
    call->data = self;
    return status;
}

static tn_status add_kernel(tn_device *device, const tn_kernel *kernel)
{
    if (kernel_count == sizeof kernels / sizeof kernels[0]) {
        return host->fail(TN_ERR_PLUGIN, "too many kernels");
    }
    tn_kernel shown = *kernel;
    kernels[kernel_count].own = *kernel;
    shown.function = run;
    shown.data = &kernels[kernel_count++];
    return host->add_kernel(device, &shown);
}

typedef struct recording {
    tn_work_fn function;
    void *work;
} recording;

static tn_status capture(const tn_context *at, tn_work_fn function, void *work, void **captured)
{
    tn_context capturing = *at;
    capturing.stream = (void *)&section;
    tn_status status = function(work, &capturing);
    recording *made = *captured = status == TN_OK ? malloc(sizeof *made) : NULL;
    if (made) {
        *made = (recording){function, work};
    }
    return made ? TN_OK : TN_DECLINED;
}

static tn_status replay(const tn_context *at, void *captured)
{
    const recording *self = captured;
    host->log(section, TN_LOG_INFO, "replayed");
    return self->function(self->work, at);
}

static void release_capture(const tn_context *at, void *captured)
{
    (void)at;
    host->log(section, TN_LOG_INFO, "released its capture");
    free(captured);
}

static const tn_graph_backend graphs = {.size = sizeof graphs,
                                        .abi_minor = 1,
                                        .capture = capture,
                                        .replay = replay,
                                        .release_capture = release_capture};

static tn_status create(tn_backend *backend, void **instance)
{
    section = backend;
    tn_status status = host->option_int(backend, "op", 0, TN_OP_COUNT, &fickle_op);
    status = status == TN_OK ? cpu->create(backend, instance) : status;
    instances += status == TN_OK;
    return status;
}

static void destroy(void *instance)
{
    cpu->destroy(instance);
    if (--instances == 0) {
        kernel_count = 0;
    }
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static tn_host shown;
    static tn_plugin plugin;
    host = services;
    shown = *services;
    shown.add_kernel = add_kernel;
    void *library = dlopen(CPU_PLUGIN, RTLD_NOW);
    __typeof__(tn_plugin_entry) *entry =
        library ? (__typeof__(entry))dlsym(library, "tn_plugin_entry") : NULL;
    if (!entry || !(cpu = entry(host_abi, &shown))) {
        host->fail(TN_ERR_PLUGIN, "%s does not load", CPU_PLUGIN);
        return NULL;
    }
    plugin = *cpu;
    plugin.create = create;
    plugin.destroy = destroy;
    plugin.graphs = CAPTURES ? &graphs : NULL;
    return &plugin;
}
