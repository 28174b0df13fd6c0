#include "host/kernels.h"

#include <stdio.h>

#include "host/device.h"
#include "host/process.h"
#include "kernels/args.h"

/* Enough that a block's start-up is spread over little work only in very large calls. HIP also
 * needs a grid to have fewer than 2^32 threads. */
enum { BLOCKS_PER_MULTIPROCESSOR = 1024 };

typedef enum instances {
    EXACT,  /* one for each dtype, with bool as u8 */
    GROUP,  /* one for each float that computes, one for the other floats, one for ints and bool */
    SIZE,   /* one for each size */
    COMPUTE /* one for each compute type */
} instances;

#define KERNEL_ROW(id, name, image, rule) {#name, GPU_IMAGE_##image, rule},
static const struct {
    const char *name;
    gpu_image image;
    instances rule;
} kernels[] = {GPU_KERNELS(KERNEL_ROW)};

#define DTYPE_ROW(id, name, number, kind, bits, is_signed) [number] = {#name, bits},
static const struct {
    const char *name;
    int32_t bits;
} dtypes[] = {TN_DTYPE_TABLE(DTYPE_ROW)};

int32_t gpu_dtype_bits(tn_dtype dtype)
{
    return dtypes[dtype].bits;
}

tn_dtype gpu_compute_dtype(tn_dtype dtype)
{
    const bool wide = dtypes[dtype].bits == 64;
    if (gpu_dtype_in(dtype, TN_DTYPES_BITWISE)) {
        return wide ? TN_U64 : TN_U32;
    }
    return wide ? TN_F64 : TN_F32;
}

static void name_instance(gpu_kernel kernel, tn_dtype dtype, char *name, size_t size)
{
    const instances rule = kernels[kernel].rule;
    const char *suffix = dtypes[rule == COMPUTE ? gpu_compute_dtype(dtype) : dtype].name;
    if (rule == SIZE || (rule == EXACT && dtype == TN_BOOL)) {
        snprintf(name, size, "%s_u%d", kernels[kernel].name, dtypes[dtype].bits);
        return;
    }
    if (rule == GROUP && !gpu_dtype_in(dtype, TN_DTYPES_FLOAT)) {
        suffix = gpu_dtype_in(dtype, TN_DTYPES_BITWISE) ? "ints" : "small";
    }
    snprintf(name, size, "%s_%s", kernels[kernel].name, suffix);
}

static tn_status find_function(gpu_device *device, gpu_kernel kernel, tn_dtype dtype,
                               void **function)
{
    char name[64];
    name_instance(kernel, dtype, name, sizeof name);
    pthread_mutex_lock(&device->lock);
    const gpu_image image = kernels[kernel].image;
    void *module = device->modules[image];
    size_t size = 0;
    const void *bytes = gpu_image_bytes(image, &size);
    const int code = module ? 0 : gpu_driver_load(&device->card, bytes, size, &module);
    device->modules[image] = code == 0 ? module : NULL;
    tn_status status = gpu_check(code, "load the kernels");
    GPU_THEN(status, gpu_check(gpu_driver_find(module, name, function), "find a kernel"));
    pthread_mutex_unlock(&device->lock);
    if (status == TN_OK) {
        atomic_store_explicit(&device->functions[kernel][dtype], *function, memory_order_release);
    }
    return status;
}

tn_status gpu_launch(const tn_context *at, gpu_kernel kernel, tn_dtype dtype, int64_t blocks,
                     void *args, size_t bytes)
{
    gpu_device *device = at->device;
    const gpu_stream *stream = at->stream;
    void *function = atomic_load_explicit(&device->functions[kernel][dtype], memory_order_acquire);
    if (!function) {
        tn_status status = gpu_refuse_in_capture(at, "a call had to load a kernel");
        GPU_THEN(status, find_function(device, kernel, dtype, &function));
        if (status != TN_OK) {
            return status;
        }
    }
    const int64_t most = (int64_t)device->card.multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    return gpu_check(gpu_driver_launch(function, (unsigned)(blocks < most ? blocks : most),
                                       GPU_BLOCK, args, bytes, stream->native),
                     "launch a kernel");
}
