#include "array.h"
#include "buffers.h"
#include "claim.h"
#include "program.h"

#include <stdlib.h>
#include <string.h>

static tn_status read_keys(tn_backend *backend, npu_state *state)
{
    static const char *const faults[] = {
        "none",          "declines",      "declines_groups", "fails_to_compile",
        "fails_to_save", "fails_to_load", "declines_to_run", NULL};
    enum { MOST_MICROSECONDS = 60000000 };
    int32_t fault = NPU_NO_FAULT;
    const char *driver = host->option(backend, "driver");
    state->driver = driver ? driver : "1.0";
    state->refuses = host->option(backend, "refuses");
    state->claims = host->option(backend, "claims");
    state->launch_us = 100;
    state->compile_us = 2000;
    TRY(host->option_int(backend, "launch_us", 0, MOST_MICROSECONDS, &state->launch_us));
    TRY(host->option_int(backend, "compile_us", 0, MOST_MICROSECONDS, &state->compile_us));
    TRY(host->option_choice(backend, "fault", faults, &fault));
    state->fault = (npu_fault)fault;
    return TN_OK;
}

static tn_status create(tn_backend *backend, void **made)
{
    int32_t has_all = false;
    TRY(host->option_choice(backend, "dtypes", (const char *[]){"narrow", "all", NULL}, &has_all));
    instance *npu = calloc(1, sizeof *npu);
    tn_status status = npu ? read_keys(backend, &npu->state) : out_of_memory();
    if (status != TN_OK) {
        free(npu);
        return status;
    }
    npu->backend = backend;
    npu->is_narrow = !has_all;
    npu->memory_bytes = has_all ? (size_t)16 << 30 : (size_t)512 << 20;
    pthread_mutex_init(&npu->lock, NULL);
    *made = npu;
    return TN_OK;
}

static void destroy(void *made)
{
    instance *npu = made;
    pthread_mutex_destroy(&npu->lock);
    free(npu->blocks);
    free(npu);
}

static tn_status list_devices(void *made, tn_backend *backend)
{
    const instance *npu = made;
    const tn_device_desc device = {.size = sizeof device,
                                   .model = "Test NPU",
                                   .memory_bytes = npu->memory_bytes,
                                   .float_dtype = npu->is_narrow ? TN_F16 : TN_DTYPE_NONE};
    return host->add_device(backend, &device);
}

static void close_device(void *made, void *device)
{
    (void)device;
    instance *npu = made;
    if (npu->state.programs != 0 || npu->state.buffers != 0) {
        broken_promise(npu, "every group and buffer is released before its device closes");
    }
}

/* A launch is done when it returns. This only notes which ones the core has waited for. */
static tn_status sync_stream(const tn_context *at)
{
    instance *npu = at->instance;
    pthread_mutex_lock(&npu->lock);
    npu->state.synced_launches = npu->state.launches;
    pthread_mutex_unlock(&npu->lock);
    return TN_OK;
}

static uint32_t dtype_usage(const tn_context *at, tn_dtype dtype)
{
    if (!(TN_DTYPE_BIT(dtype) & stored_dtypes(at->instance))) {
        return TN_USAGE_NONE;
    }
    return TN_USAGE_STORAGE | (TN_DTYPE_BIT(dtype) & NPU_ORDERED ? TN_USAGE_ARITHMETIC : 0);
}

static const char *driver(const tn_context *at)
{
    return ((const instance *)at->instance)->state.driver;
}

static const void *extension(void *made, const char *name)
{
    if (strcmp(name, "npu.table") == 0) {
        return &npu_table;
    }
    return strcmp(name, "npu.state") == 0 ? &((instance *)made)->state : NULL;
}

tn_graph_backend npu_table = {.size = sizeof npu_table,
                              .abi_minor = 1,
                              .flags = GRAPH_FLAGS,
                              .dtypes = claim_dtypes,
                              .claim = claim_nodes,
                              .compile = program_compile,
                              .run = program_run,
                              .release = program_release,
                              .driver = driver,
                              .save = program_save,
                              .load = program_load,
                              .precision = claim_precision};

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_plugin plugin = {.size = sizeof plugin,
                                     .abi = TN_ABI_VERSION,
                                     .description = "A test backend that takes only graphs",
                                     .create = create,
                                     .destroy = destroy,
                                     .list_devices = list_devices,
                                     .close_device = close_device,
                                     .allocate = memory_allocate,
                                     .free = memory_free,
                                     .upload = memory_upload,
                                     .download = memory_download,
                                     .copy = memory_copy,
                                     .sync = sync_stream,
                                     .dtype_usage = dtype_usage,
                                     .extension = extension,
                                     .graphs = &npu_table};
    (void)host_abi;
    host = services;
    return &plugin;
}
