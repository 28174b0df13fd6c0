#include "host/blas.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/memory.h"
#include "host/process.h"

const void *gpu_blas_constant(tn_dtype dtype, bool one)
{
    static const double doubles[] = {0, 1};
    static const float floats[] = {0, 1};
    return dtype == TN_F64 ? (const void *)&doubles[one] : &floats[one];
}

tn_status gpu_blas_check(int status, bool out_of_memory)
{
    if (status == 0) {
        return TN_OK;
    }
    if (out_of_memory) {
        return gpu_host->fail(TN_ERR_OUT_OF_MEMORY, "%s ran out of memory; release tensors first",
                              gpu_this_blas.name);
    }
    return gpu_host->fail(TN_ERR_PLUGIN, "%s failed with status %d; `blas = off` does without it",
                          gpu_this_blas.name, status);
}

/* One small product with a transpose and three different sizes, so that a library which reads its
 * arguments otherwise than the plugin passes them is found out before it is trusted. */
static tn_status try_product(const tn_call *call, gpu_blas *blas, bool *right)
{
    enum { A = 0, B = 8, C = 20, COUNT = 26 };
    static const float expected[] = {30, 70, 70, 174, 110, 278};
    float values[COUNT] = {1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    void *buffer = NULL;
    tn_status status = gpu_host->scratch(call, sizeof values, &buffer);
    GPU_THEN(status, gpu_upload(call->context, buffer, 0, values, sizeof values));
    if (status != TN_OK) {
        return status;
    }
    float *on_device = buffer;
    const gpu_gemm gemm = {.dtype = TN_F32,
                           .transpose_a = true,
                           .m = 2,
                           .n = 3,
                           .k = 4,
                           .batches = 1,
                           .a = on_device + A,
                           .b = on_device + B,
                           .c = on_device + C,
                           .lda = 4,
                           .ldb = 4,
                           .ldc = 2};
    status = gpu_blas_gemm(blas, &gemm);
    *right = status == TN_OK;
    if (status == TN_OK) {
        status = gpu_download(call->context, buffer, 0, values, sizeof values);
    } else if (status != TN_ERR_OUT_OF_MEMORY) {
        status = TN_OK;
    }
    for (int i = C; i < COUNT; i++) {
        *right = *right && values[i] == expected[i - C];
    }
    return status;
}

/* Gives the stream a workspace, unless it has one. Eager products use it too, so that the library
 * picks the same algorithm for them as in a graph, but they can do without it. */
static tn_status find_workspace(gpu_stream *stream)
{
    void *made = NULL;
    const int code = stream->workspace ? 0 : gpu_driver_allocate(&made, GPU_WORKSPACE_BYTES);
    if (code == 0 && made) {
        stream->workspace = made;
    }
    return gpu_check(code, "allocate a workspace for matrix products");
}

/* Leaves stream->blas NULL, and logs why, if the plugin's own kernel must do the products. */
static tn_status start(const tn_call *call, gpu_stream *stream)
{
    const gpu_instance *instance = call->context->instance;
    gpu_device *device = call->context->device;
    const bool automatic = strcmp(instance->blas, "auto") == 0;
    const char *const given[] = {instance->blas, NULL};
    gpu_reason why = {"it got a test product wrong"};
    gpu_reason not_opened = {""};
    void *library = gpu_library_open(automatic ? gpu_this_blas.paths : given, &not_opened);
    gpu_blas *blas = NULL;
    if (library) {
        (void)find_workspace(stream);
        blas = gpu_blas_start(library, &device->card, stream->native, stream->workspace, &why);
    }
    /* The trial waits for the stream, so a device's further streams do without it. */
    bool right = blas && device->trusts_blas;
    const tn_status status = blas && !right ? try_product(call, blas, &right) : TN_OK;
    if (library) {
        gpu_watch_exit();
    }
    if (status == TN_OK && right) {
        device->trusts_blas = true;
        stream->blas = blas;
        stream->blas_library = library;
        return TN_OK;
    }
    if (blas) {
        gpu_blas_stop(blas);
        free(blas);
    }
    if (stream->workspace && status == TN_OK) {
        gpu_driver_free(stream->workspace);
        stream->workspace = NULL;
    }
    if (status == TN_OK && !atomic_exchange(&device->has_logged_no_blas, true)) {
        gpu_host->log(instance->backend, automatic && !library ? TN_LOG_INFO : TN_LOG_WARN,
                      "matrix products use the plugin's own, slower kernel, since %s cannot be "
                      "used: %s",
                      gpu_this_blas.name, library ? why.text : not_opened.text);
    }
    return status;
}

tn_status gpu_blas_prepare(const tn_call *call, tn_dtype dtype, bool *ready)
{
    const gpu_instance *instance = call->context->instance;
    gpu_stream *stream = call->context->stream;
    tn_status status = TN_OK;
    *ready = false;
    if (gpu_dtype_in(dtype, TN_DTYPES_FLOAT)) {
        pthread_mutex_lock(&stream->blas_lock);
        if (!stream->blas_tried) {
            status = gpu_refuse_in_capture(call->context, "a call had to start the BLAS library");
            GPU_THEN(status, strcmp(instance->blas, "off") == 0 ? TN_OK : start(call, stream));
            stream->blas_tried = status == TN_OK;
        }
        *ready = stream->blas != NULL;
        pthread_mutex_unlock(&stream->blas_lock);
    }
    return status;
}

tn_status gpu_blas_prepare_recorder(const tn_context *at)
{
    const gpu_device *device = at->device;
    gpu_stream *stream = at->stream, *recorder = stream->recorder;
    pthread_mutex_lock(&stream->blas_lock);
    recorder->blas_tried = stream->blas_tried;
    const bool is_missing = stream->blas && !recorder->blas;
    const tn_status status = is_missing ? find_workspace(stream) : TN_OK;
    pthread_mutex_unlock(&stream->blas_lock);
    if (!is_missing || status != TN_OK) {
        return status;
    }
    gpu_reason why;
    recorder->blas = gpu_blas_start(stream->blas_library, &device->card, recorder->native,
                                    stream->workspace, &why);
    return recorder->blas ? TN_OK : TN_DECLINED;
}

tn_status gpu_blas_run(const tn_call *call, gpu_gemm *gemm)
{
    gpu_stream *stream = call->context->stream;
    gemm->tf32 = gemm->dtype == TN_F32 && gpu_uses_tf32(call->context);
    pthread_mutex_lock(&stream->blas_lock);
    const tn_status status = gpu_blas_gemm(stream->blas, gemm);
    pthread_mutex_unlock(&stream->blas_lock);
    return status;
}
