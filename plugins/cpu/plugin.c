/* The CPU backend's table, and the life of an instance. */
#include <stdio.h>
#include <stdlib.h>
#include <tenon/plugin_services.h>
#include <unistd.h>

#include "blas/blas.h"
#include "graph/backend.h"
#include "instance.h"
#include "memory.h"

const tn_host *cpu_host;

/* A 1.0 host has none. */
static bool has_services(void)
{
    return TN_HAS_FIELD(cpu_host, tn_host, services); /* NOLINT(bugprone-sizeof-expression) */
}

static void destroy(void *instance)
{
    cpu_instance *cpu = instance;
    cpu_pool_destroy(cpu->pool);
    free(cpu);
}

/* A main thread that some library pinned cannot be told from one that the user pinned, so either is
 * obeyed. But a single CPU, where the parent process or another thread has more, may be a mistake.
 */
static void warn_if_pinned(tn_backend *backend, const cpu_mask *mask)
{
    const bool sealed = tn_is_sealed(cpu_host, backend);
    if ((sealed || !cpu_is_launched()) && cpu_others_reach_beyond(mask, sealed)) {
        cpu_host->log(backend, TN_LOG_WARN,
                      "the main thread is pinned to one CPU, so ops will use no other; open the "
                      "device before pinning it, or set `threads = 1` if one CPU is intended");
    }
}

static void place_child(void *backend, cpu_mask *mask)
{
    if (cpu_child_mask(mask)) {
        cpu_host->log(backend, TN_LOG_WARN,
                      "this forked process is pinned to one CPU, so its threads will share it; "
                      "give it more CPUs, or set `threads = 1` if one CPU is intended");
    }
}

/* `threads` is 0 for the default. */
static cpu_pool *create_pool(tn_backend *backend, int64_t threads, bool cgroup)
{
    cpu_mask mask;
    const bool sealed = tn_is_sealed(cpu_host, backend);
    const int32_t cpus = cpu_process_mask(&mask, sealed);
    blas_start(sealed ? cpus : sysconf(_SC_NPROCESSORS_ONLN)); /* which reads /sys */
    if (cpus == 1 && threads != 1) {
        warn_if_pinned(backend, &mask);
    }
    if (threads == 0) {
        const int32_t quota = cgroup ? cpu_host->services->cpu_quota() : cpus;
        threads = cpus < quota ? cpus : quota;
    }
    cpu_pool *pool =
        cpu_pool_create(threads < CPU_MAX_THREADS ? (int32_t)threads : CPU_MAX_THREADS);
    if (pool) {
        cpu_pool_place(pool, &mask, place_child, backend);
    }
    return pool;
}

static tn_status create(tn_backend *backend, void **instance)
{
    cpu_isa isa = CPU_ISA_BASELINE;
    int64_t threads = 0;
    bool vnni = true;
    bool bf16 = true;
    bool winograd = true;
    bool cgroup = !tn_is_sealed(cpu_host, backend);
    tn_describe_option(cpu_host, backend, "threads", "one for each CPU",
                       "how many work on an op, the caller's included");
    tn_describe_option(cpu_host, backend, "isa", NULL, "the instruction set");
    tn_describe_option(cpu_host, backend, "vnni", NULL, "uses VNNI if the CPU has it");
    tn_describe_option(cpu_host, backend, "bf16", NULL, "uses AVX512-BF16 if the CPU has it");
    tn_describe_option(cpu_host, backend, "winograd", NULL, "lets conv2d use Winograd's method");
    tn_describe_option(cpu_host, backend, "cgroup", NULL, "reads the limits of a container");
    tn_status status = cpu_isa_choose(backend, &isa);
    if (status == TN_OK) {
        status = cpu_host->option_int(backend, "threads", 1, CPU_MAX_THREADS, &threads);
    }
    if (status == TN_OK) {
        status = cpu_host->option_bool(backend, "vnni", &vnni);
    }
    if (status == TN_OK) {
        status = cpu_host->option_bool(backend, "bf16", &bf16);
    }
    if (status == TN_OK) {
        status = cpu_host->option_bool(backend, "winograd", &winograd);
    }
    if (status == TN_OK) {
        status = cpu_host->option_bool(backend, "cgroup", &cgroup);
    }
    if (status != TN_OK) {
        return status;
    }
    cgroup = cgroup && has_services();
    cpu_pool *pool = create_pool(backend, threads, cgroup);
    cpu_instance *cpu = pool ? malloc(sizeof *cpu) : NULL;
    if (!cpu) {
        cpu_pool_destroy(pool);
        return cpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no memory to start the CPU backend");
    }
    *cpu = (cpu_instance){.backend = backend,
                          .isa = isa,
                          .vnni = vnni && cpu_isa_has_vnni(isa),
                          .bf16 = bf16 && cpu_isa_has_bf16(isa),
                          .winograd = winograd,
                          .cgroup = cgroup,
                          .pool = pool};
    *instance = cpu;
    return TN_OK;
}

static uint64_t machine_memory(void)
{
    const long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    const cpu_instance *cpu = instance;
    int32_t threads = cpu_pool_threads(cpu->pool);
    char model[64];
    char name[160];
    cpu_model_name(model, sizeof model);
    snprintf(name, sizeof name, "%s (%s%s%s, %d thread%s%s)", model, cpu_isa_name(cpu->isa),
             cpu->vnni ? " with vnni" : "",
             !cpu->bf16  ? ""
             : cpu->vnni ? " and bf16"
                         : " with bf16",
             threads, threads == 1 ? "" : "s", blas_is_present ? "" : ", no OpenBLAS");
    tn_device_desc device = {
        .size = sizeof device,
        .host_memory = true,
        .model = name,
        .memory_bytes = cpu->cgroup ? cpu_host->services->usable_memory() : machine_memory(),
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

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *host)
{
    static const tn_plugin plugin = {
        .size = sizeof plugin,
        .abi = TN_ABI_VERSION,
        .description = blas_plugin_description,
        .list_devices = list_devices,
        .allocate = cpu_allocate,
        .free = cpu_free,
        .upload = cpu_upload,
        .download = cpu_download,
        .create = create,
        .destroy = destroy,
        .copy = cpu_copy,
        .dtype_usage = dtype_usage,
        .list_kernels = cpu_isa_add_kernels,
        .graphs = &cpu_graph_backend,
    };
    (void)host_abi;
    /* A second runtime may load the plugin while the first one's kernels read this. */
    if (cpu_host != host) {
        cpu_host = host;
    }
    return &plugin;
}
