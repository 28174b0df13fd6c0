/* The entry point of both GPU plugins, their options, and the list of devices. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tenon/plugin_services.h>
#include <unistd.h>

#include "collective/collective.h"
#include "graph/capture.h"
#include "graph/fusion.h"
#include "host/blas.h"
#include "host/memory.h"
#include "host/process.h"
#include "host/streams.h"
#include "ops/ops.h"

static tn_status read_library(tn_backend *backend, const char *key, const char *name,
                              const char **choice)
{
    const char *text = gpu_host->option(backend, key);
    if (!text || strcasecmp(text, "auto") == 0) {
        *choice = "auto";
    } else if (strcasecmp(text, "off") == 0) {
        *choice = "off";
    } else if (text[0] == '/' && access(text, R_OK) == 0) {
        *choice = text;
    } else {
        return gpu_host->reject_option(
            backend, key, "expected auto, off, or the absolute path of a readable %s library",
            name);
    }
    return TN_OK;
}

static void describe_keys(tn_backend *backend)
{
    tn_describe_option(gpu_host, backend, "blas", "auto",
                       "the library for float products: auto, off or an absolute path");
    tn_describe_option(gpu_host, backend, "collective_library", "auto",
                       "the library for collectives: auto, off or an absolute path");
    tn_describe_option(gpu_host, backend, "index_errors", NULL, "when a bad index is reported");
    tn_describe_option(gpu_host, backend, "fusion", NULL, "fuses a program's elementwise chains");
    tn_describe_option(gpu_host, backend, "device_graphs", NULL,
                       "replays a program as a device graph");
    if (gpu_this_blas.has_tf32) {
        tn_describe_option(
            gpu_host, backend, "tf32", NULL,
            "lets f32 products use tensor cores; unless it is set, precision = reduced does");
    }
}

static tn_status create(tn_backend *backend, void **made)
{
    static const char *const moments[] = {"call", "sync", NULL};
    gpu_instance options = {.backend = backend, .fusion = true, .device_graphs = true};
    int32_t moment = 0;
    describe_keys(backend);
    tn_status status = read_library(backend, "blas", gpu_this_blas.name, &options.blas);
    GPU_THEN(status, read_library(backend, "collective_library", gpu_this_collectives.library,
                                  &options.collective_library));
    GPU_THEN(status, gpu_host->option_choice(backend, "index_errors", moments, &moment));
    GPU_THEN(status, gpu_host->option_bool(backend, "fusion", &options.fusion));
    GPU_THEN(status, gpu_host->option_bool(backend, "device_graphs", &options.device_graphs));
    if (gpu_this_blas.has_tf32) {
        GPU_THEN(status, gpu_host->option_bool(backend, "tf32", &options.tf32));
    }
    if (status != TN_OK) {
        return status;
    }
    options.tf32_is_set = !gpu_this_blas.has_tf32 || gpu_host->option(backend, "tf32");
    options.defer_index_errors = moment == 1;
    gpu_instance *instance = malloc(sizeof *instance);
    if (!instance) {
        return gpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory for the plugin's state");
    }
    *instance = options;
    *made = instance;
    return TN_OK;
}

/* As nvidia-smi and rocminfo print it. AMD's driver gives the 16 hex digits themselves, or XX for a
 * card that has no id. */
static void format_uuid(const gpu_card *card, char text[48])
{
    const unsigned char *uuid = card->uuid;
    if (memcmp(uuid, "XX", sizeof "XX") == 0) {
        text[0] = '\0';
        return;
    }
    bool digits = true;
    for (int i = 0; i < 16; i++) {
        digits = digits && isxdigit(uuid[i]);
    }
    char *end = text + sprintf(text, "%s-", card->is_partition ? "MIG" : "GPU");
    for (int i = 0; i < 16; i++) {
        const bool dash = !digits && i >= 4 && i <= 10 && i % 2 == 0;
        end +=
            digits ? sprintf(end, "%c", uuid[i]) : sprintf(end, "%s%02x", dash ? "-" : "", uuid[i]);
    }
}

/* A device without an image keeps its place in the list, so that indices are the driver's, and says
 * why when it is opened. If all are so, the backend has no device. */
static tn_status list_devices(void *instance, tn_backend *backend)
{
    (void)instance;
    int count = 0;
    tn_status status = gpu_start(&count), usable = TN_ERR_NO_DEVICE;
    for (int index = 0; index < count && status == TN_OK; index++) {
        gpu_card card = {0};
        char uuid[48];
        status = gpu_check(gpu_driver_describe(index, &card), "describe a device");
        format_uuid(&card, uuid);
        const tn_device_desc device = {.size = sizeof device,
                                       .model = card.name,
                                       .uuid = uuid,
                                       .memory_bytes = card.memory_bytes,
                                       .dlpack_type = gpu_this_vendor.dlpack_type,
                                       .dlpack_id = index,
                                       .dlpack_shared_type = gpu_this_vendor.dlpack_shared_type,
                                       .device_addresses = true};
        GPU_THEN(status, gpu_host->add_device(backend, &device));
        if (status == TN_OK && usable != TN_OK) {
            usable = gpu_driver_check_target(&card);
        }
    }
    return status == TN_OK ? usable : status;
}

static uint32_t dtype_usage(const tn_context *at, tn_dtype dtype)
{
    const gpu_device *device = at->device;
    if (dtype >= TN_DTYPE_COUNT || !gpu_dtype_in(dtype, TN_DTYPES_PLAIN)) {
        return TN_USAGE_NONE;
    }
    tn_dtype_set accelerated = device->card.accelerated;
    if (gpu_uses_tf32(at) && gpu_dtype_in(TN_BF16, accelerated)) {
        accelerated |= TN_DTYPE_BIT(TN_F32);
    }
    return TN_USAGE_STORAGE | (gpu_dtype_in(dtype, TN_DTYPES_ORDERED) ? TN_USAGE_ARITHMETIC : 0) |
           (gpu_dtype_in(dtype, accelerated) ? TN_USAGE_ACCELERATED : 0);
}

static void *native_handle(const tn_context *at, tn_native what, void *handle)
{
    if (what != TN_NATIVE_BUFFER && gpu_start_stream(at) != TN_OK) {
        return NULL;
    }
    switch (what) {
    case TN_NATIVE_STREAM:
        return ((gpu_stream *)at->stream)->native;
    case TN_NATIVE_DEVICE:
        return ((gpu_device *)at->device)->peer.context;
    default:
        return handle;
    }
}

static const tn_graph_backend graphs = {
    .size = sizeof graphs,
    .abi_minor = 1,
    .flags = TN_GRAPH_STRIDED,
    .dtypes = gpu_fused_dtypes,
    .claim = gpu_claim_chains,
    .compile = gpu_compile_chain,
    .run = gpu_run_chain,
    .release = gpu_release_chain,
    .capture = gpu_capture,
    .replay = gpu_replay,
    .release_capture = gpu_release_capture,
};

static tn_plugin plugin = {
    .size = sizeof plugin,
    .abi = TN_ABI_VERSION,
    .create = create,
    .destroy = free,
    .list_devices = list_devices,
    .open_device = gpu_open_device,
    .close_device = gpu_close_device,
    .open_stream = gpu_open_stream,
    .close_stream = gpu_close_stream,
    .allocate = gpu_allocate,
    .free = gpu_free,
    .upload = gpu_upload,
    .download = gpu_download,
    .copy = gpu_copy_bytes,
    .sync = gpu_sync,
    .dtype_usage = dtype_usage,
    .native_handle = native_handle,
    .collectives = &gpu_collective_engine,
    .list_kernels = gpu_list_kernels,
    .graphs = &graphs,
    .streams = &gpu_streams,
};

static const tn_host *_Atomic offered_host;

static void set_up(void)
{
    gpu_host = offered_host;
    plugin.description = gpu_this_vendor.description;
    gpu_collective_engine.name = gpu_this_collectives.engine;
}

/* Runtimes may load the plugin from several threads at once. In a child that was forked meanwhile,
 * glibc starts set_up again. */
const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *host)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)host_abi;
    offered_host = host;
    pthread_once(&once, set_up);
    return &plugin;
}
