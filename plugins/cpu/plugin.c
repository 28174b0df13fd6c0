/* The CPU backend's table, and the life of an instance. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "instance.h"
#include "memory.h"
#include "quota.h"

const tn_host *cpu_host;

static void destroy(void *instance)
{
    cpu_instance *cpu = instance;
    cpu_pool_destroy(cpu->pool);
    free(cpu);
}

static tn_status create(tn_backend *backend, void **instance)
{
    cpu_isa isa = CPU_ISA_BASELINE;
    int64_t threads = 0;
    tn_status status = cpu_isa_choose(backend, &isa);
    if (status == TN_OK) {
        status = cpu_host->option_int(backend, "threads", 1, CPU_MAX_THREADS, &threads);
    }
    if (status != TN_OK) {
        return status;
    }
    if (threads == 0) {
        threads = cpu_usable_count();
    }
    cpu_pool *pool =
        cpu_pool_create(threads < CPU_MAX_THREADS ? (int32_t)threads : CPU_MAX_THREADS);
    cpu_instance *cpu = pool ? malloc(sizeof *cpu) : NULL;
    if (!cpu) {
        cpu_pool_destroy(pool);
        return cpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no memory to start the CPU backend");
    }
    *cpu = (cpu_instance){.backend = backend, .isa = isa, .pool = pool};
    *instance = cpu;
    return TN_OK;
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    const cpu_instance *cpu = instance;
    int32_t threads = cpu_pool_threads(cpu->pool);
    char model[64];
    char name[128];
    cpu_model_name(model, sizeof model);
    snprintf(name, sizeof name, "%s (%s, %d thread%s)", model, cpu_isa_name(cpu->isa), threads,
             threads == 1 ? "" : "s");
    long pages = sysconf(_SC_PHYS_PAGES);
    tn_device_desc device = {
        .size = sizeof device,
        .host_memory = true,
        .model = name,
        .memory_bytes = pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : 0,
    };
    return cpu_host->add_device(backend, &device);
}

static uint32_t dtype_usage(const tn_context *at, tn_dtype dtype)
{
    (void)at;
    tn_dtype_set bit = (uint32_t)dtype < TN_DTYPE_COUNT ? TN_DTYPE_BIT(dtype) : 0;
    return (bit & TN_DTYPES_PLAIN ? TN_USAGE_STORAGE : 0U) |
           (bit & TN_DTYPES_ORDERED ? TN_USAGE_ARITHMETIC : 0U);
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    const cpu_instance *cpu = at->instance;
    return cpu_isa_add_kernels(cpu->isa, device);
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *host)
{
    static const tn_plugin plugin = {
        .size = sizeof plugin,
        .abi = TN_ABI_VERSION,
        .description = "Tenon's CPU backend",
        .list_devices = list_devices,
        .allocate = cpu_allocate,
        .free = cpu_free,
        .upload = cpu_upload,
        .download = cpu_download,
        .create = create,
        .destroy = destroy,
        .copy = cpu_copy,
        .dtype_usage = dtype_usage,
        .list_kernels = list_kernels,
    };
    (void)host_abi;
    /* A second runtime may load the plugin while the first one's kernels read this. */
    if (cpu_host != host) {
        cpu_host = host;
    }
    return &plugin;
}
