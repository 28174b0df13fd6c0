/* Finding NVIDIA's driver and its devices, and saying what is wrong when they will not do. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "functions.h"
#include "host/driver.h"
#include "host/process.h"

enum { DLPACK_CUDA = 2, DLPACK_CUDA_MANAGED = 13 };

/* The kernels' arguments are __grid_constant__, which came with sm_70. */
enum { OLDEST_CHIP = 70, OLDEST_CHIP_OF_CUDA_13 = 75 };

const gpu_vendor gpu_this_vendor = {
    .description = "Tenon for NVIDIA GPUs (" CUDA_TARGETS ")",
    .dlpack_type = DLPACK_CUDA,
    .dlpack_shared_type = DLPACK_CUDA_MANAGED,
};

const gpu_toolkit gpu_this_toolkit = {
    .variables = {"CUDA_HOME", "CUDA_PATH"},
    .built_with = GPU_TOOLKIT_LIBRARIES,
    .usual_root = "/usr/local/cuda",
};

cuda_functions cuda;

/* The newest CUDA that the driver supports, as 1000 * major + 10 * minor. */
static int driver_version;

static tn_status too_old(const char *for_what)
{
    return gpu_host->fail(
        TN_ERR_NO_DEVICE,
        "the NVIDIA driver is older than the plugin's %s: it supports CUDA %d.%d, "
        "and they were built with CUDA %d.%d; update the driver, or rebuild the "
        "plugin with an older toolkit",
        for_what, driver_version / 1000, driver_version % 1000 / 10, CUDA_VERSION / 1000,
        CUDA_VERSION % 1000 / 10);
}

static tn_status explain(CUresult code)
{
    const char *why = "check the driver with nvidia-smi";
    switch (code) {
    case CUDA_ERROR_STUB_LIBRARY:
        why =
            "libcuda.so.1 is the CUDA Toolkit's stub, not a driver; take its stubs folder off the "
            "library path, and install the NVIDIA driver";
        break;
    case CUDA_ERROR_NO_DEVICE:
        why = "it found no NVIDIA GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";
        break;
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        why = "its library and its kernel module are of different versions; reboot";
        break;
    case CUDA_ERROR_NOT_INITIALIZED:
        why = "that happens after fork, if the parent had used CUDA; fork earlier, or exec";
        break;
    default:
        break;
    }
    return gpu_host->fail(TN_ERR_NO_DEVICE, "CUDA did not start (error %d): %s", (int)code, why);
}

tn_status gpu_driver_start(int *count)
{
    static const char *const names[] = {CUDA_FUNCTIONS(GPU_FUNCTION_NAME) NULL};
    gpu_reason why;
    /* The driver is the system's. A file of this name in a toolkit is a stub. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        return gpu_host->fail(TN_ERR_NO_DEVICE,
                              "there is no NVIDIA driver (%s); to use an NVIDIA GPU, install one "
                              "for CUDA %d or later",
                              dlerror(), CUDA_VERSION / 1000);
    }
    if (!gpu_library_bind(library, names, &cuda, &why)) {
        return gpu_host->fail(TN_ERR_NO_DEVICE,
                              "the NVIDIA driver is older than the plugin: %s; install one for "
                              "CUDA %d or later",
                              why.text, CUDA_VERSION / 1000);
    }
    CUresult code = cuda.cuInit(0);
    code = code ? code : cuda.cuDriverGetVersion(&driver_version);
    code = code ? code : cuda.cuDeviceGetCount(count);
    if (code != CUDA_SUCCESS || *count == 0) {
        return explain(code ? code : CUDA_ERROR_NO_DEVICE);
    }
    /* Machine code runs on any driver of its major release. */
    return driver_version / 1000 < CUDA_VERSION / 1000 ? too_old("kernels") : TN_OK;
}

/* The newest of the functions that graphs need came in CUDA 11.4, and the plugin needs 12. */
const char *gpu_driver_graph_obstacle(void)
{
    return NULL;
}

int gpu_driver_describe(int index, gpu_card *card)
{
    CUdevice device = 0;
    CUuuid uuid = {{0}};
    int major = 0, minor = 0;
    CUresult code = cuda.cuDeviceGet(&device, index);
    code = code ? code : cuda.cuDeviceGetName(card->name, sizeof card->name - 1, device);
    /* The first version of this gives all MIG instances of a card the card's UUID. */
    code = code ? code : cuda.cuDeviceGetUuid_v2(&uuid, device);
    code = code ? code : cuda.cuDeviceTotalMem(&card->memory_bytes, device);
    const struct {
        int *value;
        CUdevice_attribute attribute;
    } queries[] = {{&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
                   {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
                   {&card->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT}};
    for (size_t i = 0; i < sizeof queries / sizeof queries[0] && code == CUDA_SUCCESS; i++) {
        code = cuda.cuDeviceGetAttribute(queries[i].value, queries[i].attribute, device);
    }
    memcpy(card->uuid, uuid.bytes, sizeof card->uuid);
    /* No attribute tells, but the name does, as in "NVIDIA A100-SXM4-40GB MIG 1g.5gb". */
    card->is_partition = strstr(card->name, " MIG ") != NULL;
    snprintf(card->target, sizeof card->target, "sm_%d%d", major, minor);
    /* Tensor cores have f16 from 7.0, bf16 from 8.0, and fast f64 in the data centre's x.0 chips.
     */
    card->accelerated = (major >= 7 ? TN_DTYPE_BIT(TN_F16) : 0) |
                        (major >= 8 ? TN_DTYPE_BIT(TN_BF16) : 0) |
                        (major >= 8 && major <= 10 && minor == 0 ? TN_DTYPE_BIT(TN_F64) : 0);
    return (int)code;
}

/* Machine code (sm_NN) serves later chips of its major version. PTX (compute_NN) serves all later
 * chips, but only through a driver that is as new as the toolkit. */
tn_status gpu_driver_check_target(const gpu_card *card)
{
    const long chip = strtol(card->target + strlen("sm_"), NULL, 10);
    bool has_ptx = false;
    for (const char *mark = strchr(CUDA_TARGETS, '_'); mark; mark = strchr(mark + 1, '_')) {
        const long target = strtol(mark + 1, NULL, 10);
        const bool is_ptx = mark[-1] == 'e';
        if (!is_ptx && target <= chip && target / 10 == chip / 10) {
            return TN_OK;
        }
        has_ptx = has_ptx || (is_ptx && target <= chip);
    }
    if (has_ptx) {
        return driver_version < CUDA_VERSION ? too_old("PTX kernels") : TN_OK;
    }
    char advice[128] = "no rebuild helps, since the kernels need sm_70 (Volta) or later";
    if (chip >= OLDEST_CHIP) {
        const bool is_dropped = chip < OLDEST_CHIP_OF_CUDA_13 && CUDA_VERSION >= 13000;
        snprintf(advice, sizeof advice, "rebuild it with %s-DTENON_CUDA_ARCHITECTURES=%ld",
                 is_dropped ? "CUDA 12 and " : "", chip);
    }
    return gpu_host->fail(TN_ERR_NO_DEVICE,
                          "the plugin has no kernels for the architecture of %s, which is %s, only "
                          "for %s; %s",
                          card->name, card->target, CUDA_TARGETS, advice);
}

gpu_fault gpu_driver_fault(int code)
{
    switch (code) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return GPU_FAULT_OUT_OF_MEMORY;
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
        return GPU_FAULT_LOST;
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
        return GPU_FAULT_NO_IMAGE;
    default:
        return GPU_FAULT_OTHER;
    }
}

const char *gpu_driver_error_name(int code)
{
    const char *name = NULL;
    return cuda.cuGetErrorName((CUresult)code, &name) == CUDA_SUCCESS ? name : "an unknown error";
}
