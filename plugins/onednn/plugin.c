/* The oneDNN backend's table, and the life of an instance. It has no kernels. A program comes as
 * groups and an eager op as a group of one node, and the core keeps both once they are compiled. */
#include "compile/compile.h"
#include "memory.h"
#include "ops/table.h"
#include "run/run.h"
#include "threads.h"

#include <oneapi/dnnl/dnnl_debug.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin_services.h>

enum { MOST_THREADS = 1024 };

static tn_status read_threads(tn_backend *backend, int32_t *threads)
{
    int64_t given = 0;
    onednn_host->services->describe_option(backend, "threads",
                                           "OpenMP's number, within any CPU quota",
                                           "how many threads share a large step");
    tn_status status = onednn_host->option_int(backend, "threads", 1, MOST_THREADS, &given);
    if (given && !threads_can_be_set()) {
        return onednn_host->reject_option(
            backend, "threads", "this build of oneDNN does not use OpenMP; leave the key out");
    }
    /* OpenMP knows the process's affinity, but not its container's quota. */
    const int32_t offered = threads_current();
    const int32_t quota =
        tn_is_sealed(onednn_host, backend) ? offered : onednn_host->services->cpu_quota();
    *threads = given ? (int32_t)given : offered < quota ? offered : quota;
    return status;
}

static tn_status create(tn_backend *backend, void **instance)
{
    onednn_instance made = {.backend = backend};
    tn_status status = read_threads(backend, &made.threads);
    if (status == TN_OK) {
        status = onednn_status(dnnl_engine_create(&made.engine, dnnl_cpu, 0), "open the CPU");
    }
    if (status != TN_OK) {
        return status;
    }
    *instance = threads_watch_forks() ? malloc(sizeof made) : NULL;
    if (!*instance) {
        dnnl_engine_destroy(made.engine);
        return onednn_host->fail(TN_ERR_OUT_OF_MEMORY, "no memory to start the oneDNN backend");
    }
    *(onednn_instance *)*instance = made;
    return TN_OK;
}

static void destroy(void *instance)
{
    dnnl_engine_destroy(((onednn_instance *)instance)->engine);
    free(instance);
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    const int32_t threads = ((onednn_instance *)instance)->threads;
    const dnnl_version_t *version = dnnl_version();
    const char *isa = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa()), *prefix = "cpu_isa_";
    isa += strncmp(isa, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    char model[128];
    snprintf(model, sizeof model, "oneDNN %d.%d.%d (%s, %d thread%s)", version->major,
             version->minor, version->patch, isa, threads, threads == 1 ? "" : "s");
    const tn_device_desc device = {
        .size = sizeof device,
        .host_memory = true,
        .model = model,
        .memory_bytes =
            tn_is_sealed(onednn_host, backend) ? 0 : onednn_host->services->usable_memory(),
    };
    return onednn_host->add_device(backend, &device);
}

static void *native_handle(const tn_context *at, tn_native what, void *handle)
{
    return what == TN_NATIVE_DEVICE ? ((onednn_instance *)at->instance)->engine : handle;
}

static tn_status claim(const tn_context *at, const tn_subgraph *offer)
{
    (void)at;
    const tn_claim_rule rule = {.size = sizeof rule, .takes = ops_takes};
    return onednn_host->graphs->claim_by_rule(offer, &rule);
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *host)
{
    static const tn_graph_backend graphs = {
        .size = sizeof graphs,
        .abi_minor = 1,
        .flags = TN_GRAPH_STRIDED,
        .dtypes = ops_dtypes,
        .to_dtypes = ops_to_dtypes,
        .precision = ops_precision,
        .claim = claim,
        .compile = onednn_compile,
        .run = onednn_run,
        .release = onednn_release,
    };
    static const tn_plugin plugin = {
        .size = sizeof plugin,
        .abi = TN_ABI_VERSION,
        .description = "oneDNN on the CPU",
        .list_devices = list_devices,
        .allocate = onednn_allocate,
        .free = onednn_free,
        .upload = onednn_upload,
        .download = onednn_download,
        .create = create,
        .destroy = destroy,
        .copy = onednn_copy,
        .native_handle = native_handle,
        .graphs = &graphs,
    };
    if (TN_ABI_MINOR(host_abi) < 1) {
        host->fail(TN_ERR_PLUGIN, "the oneDNN backend needs plugin ABI 1.1; update Tenon");
        return NULL;
    }
    if (onednn_host != host) { /* another runtime's groups may be reading it */
        onednn_host = host;
    }
    return &plugin;
}
