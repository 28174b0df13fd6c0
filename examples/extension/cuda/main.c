/* Runs a CUDA kernel of its own between two of Tenon's ops. The kernel goes on the primitive's own
 * stream, so it is in order with both, and nothing waits or copies. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenon/tenon.h>

#include "softsign.h"

/* softsign.cu, as nvcc compiled it. */
__asm__(".pushsection .rodata\n.balign 16\nimage: .incbin \"softsign.bin\"\n.popsection");
extern const char image[] __attribute__((visibility("hidden")));

/* The module must outlive the launch, so the caller unloads it. */
static tn_status launch(const tn_primitive_info *info, int64_t count, CUmodule *module)
{
    CUfunction kernel = NULL;
    CUcontext popped = NULL;
    softsign_args args = {(float *)info->buffer + info->offset, count};
    CUresult code = cuCtxPushCurrent(info->native_device);
    if (code == CUDA_SUCCESS) {
        code = cuModuleLoadData(module, image);
        code = code ? code : cuModuleGetFunction(&kernel, *module, "softsign");
        code = code ? code
                    : cuLaunchKernel(kernel, 64, 1, 1, 256, 1, 1, 0, info->stream,
                                     (void *[]){&args}, NULL);
        cuCtxPopCurrent(&popped);
    }
    return code ? tn_set_error(TN_ERR_PLUGIN, "CUDA failed with error %d", (int)code) : TN_OK;
}

/* Takes a dense f32 tensor on `cuda`, and gives it back changed. Any other is refused. */
static tn_tensor *softsign(tn_tensor *x, tn_backend *cuda, CUmodule *module)
{
    const int64_t count = tn_tensor_count(x);
    const bool dense = tn_tensor_is_contiguous(x);
    tn_primitive *primitive = tn_into_primitive(x, cuda, TN_BRIDGE_FLOAT);
    tn_primitive_info info = {.size = sizeof info};
    if (tn_primitive_describe(primitive, &info) != TN_OK) {
        return NULL;
    }
    if (info.dtype != TN_F32 || !dense || !info.writable) {
        tn_set_error(TN_ERR_INVALID_ARGUMENT, "expected a dense, writable f32 tensor");
        return NULL;
    }
    return launch(&info, count, module) == TN_OK ? tn_from_primitive(primitive, cuda, TN_KIND_FLOAT)
                                                 : NULL;
}

int main(void)
{
    tn_scope *scope = tn_scope_begin();
    tn_device *device = tn_runtime_device(tn_runtime_default(), "cuda");
    CUmodule module = NULL;

    tn_tensor *x =
        tn_arange(TN_INT(0), TN_INT(4), TN_INT(1), TN_OPTIONS(.device = device, .dtype = TN_F32));
    tn_tensor *y =
        softsign(tn_sub_scalar(tn_add(x, x), TN_INT(3)), tn_device_backend(device), &module);
    char *text = tn_to_string(tn_mul_scalar(y, TN_INT(100)));
    const int status = text ? EXIT_SUCCESS : EXIT_FAILURE;
    if (text) {
        printf("100 softsign(2x - 3) on %s: %s\n", tn_device_name(device), text);
    } else {
        fprintf(stderr, "extension-cuda: %s\n", tn_last_error());
    }
    free(text);
    if (module) {
        cuModuleUnload(module);
    }
    tn_scope_end(scope);
    return status;
}
