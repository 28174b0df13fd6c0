/* Finding AMD's runtime and its devices, and saying what is wrong when they will not do. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "functions.h"
#include "host/driver.h"
#include "host/process.h"
#include "targets.h"

#define LIBRARY "libamdhip64.so." GPU_QUOTE_VALUE(HIP_VERSION_MAJOR)

enum { DLPACK_ROCM = 10 };

const gpu_vendor gpu_this_vendor = {
    .description = "Tenon for AMD GPUs (" HIP_TARGETS ")",
    .dlpack_type = DLPACK_ROCM,
};

const gpu_toolkit gpu_this_toolkit = {
    .variables = {"ROCM_PATH", "HIP_PATH"},
    .built_with = GPU_TOOLKIT_LIBRARIES,
    .usual_root = "/opt/rocm",
};

hip_functions hip;

/* Of the runtime, as 10,000,000 * major + 100,000 * minor + patch. */
static int version;
enum { VERSION_WITH_GENERIC_TARGETS = 60400000 };

/* The runtime brings LLVM with it, which costs more than all the rest of a program's start. So it
 * is left alone unless the kernel has a driver for it (amdgpu's, or WSL's), or the user has chosen
 * a runtime, which may reach its GPUs in another way. */
static bool may_have_gpu(void)
{
    return access("/dev/kfd", F_OK) == 0 || access("/dev/dxg", F_OK) == 0 ||
           gpu_library_is_chosen(LIBRARY);
}

tn_status gpu_driver_start(int *count)
{
    static const char *const paths[] = {LIBRARY, NULL};
    static const char *const names[] = {HIP_FUNCTIONS(GPU_FUNCTION_NAME) NULL};
    if (!may_have_gpu()) {
        return gpu_host->fail(TN_ERR_NO_DEVICE,
                              "there is no AMD GPU driver (/dev/kfd does not exist); to use an AMD "
                              "GPU, install the amdgpu driver and ROCm %d",
                              HIP_VERSION_MAJOR);
    }
    gpu_reason why;
    void *library = gpu_library_open(paths, &why);
    if (!library || !gpu_library_bind(library, names, &hip, &why)) {
        return gpu_host->fail(TN_ERR_NO_DEVICE,
                              "there is no usable HIP runtime (%s); install that of ROCm %d, or "
                              "rebuild the plugin with the ROCm that is installed",
                              why.text, HIP_VERSION_MAJOR);
    }
    hipError_t code = hip.hipInit(0);
    code = code ? code : hip.hipGetDeviceCount(count);
    code = code ? code : hip.hipRuntimeGetVersion(&version);
    if (code != hipSuccess || *count == 0) {
        return gpu_host->fail(
            TN_ERR_NO_DEVICE,
            "HIP found no AMD GPU (error %d); check rocminfo, HIP_VISIBLE_DEVICES, "
            "and that you are in the group that owns /dev/kfd",
            (int)(code ? code : hipErrorNoDevice));
    }
    if (version / 10000000 < HIP_VERSION_MAJOR) {
        return gpu_host->fail(TN_ERR_NO_DEVICE,
                              "the HIP runtime is older than the plugin's kernels: it is version "
                              "%d, and they were built with %d; update ROCm",
                              version / 10000000, HIP_VERSION_MAJOR);
    }
    return TN_OK;
}

/* ROCm 5.6 announced graphs. Earlier runtimes have the functions, but that of 5.2 does not record
 * the launch of a module's kernel. */
const char *gpu_driver_graph_obstacle(void)
{
    return version < 50600000 ? "the HIP runtime is older than 5.6" : NULL;
}

int gpu_driver_describe(int index, gpu_card *card)
{
    /* No attribute gives the target's name. The properties keep their order within a major release,
     * but may grow. */
    struct {
        hipDeviceProp_t known;
        char newer[4096];
    } properties = {0};
    hipDevice_t device = 0;
    hipUUID uuid = {{0}};
    hipError_t code = hip.hipDeviceGet(&device, index);
    code = code ? code : hip.hipDeviceGetName(card->name, sizeof card->name - 1, device);
    code = code ? code : hip.hipDeviceGetUuid(&uuid, device);
    code = code ? code : hip.hipDeviceTotalMem(&card->memory_bytes, device);
    code = code ? code : hip.hipGetDeviceProperties(&properties.known, index);
    code = code ? code
                : hip.hipDeviceGetAttribute(&card->multiprocessors,
                                            hipDeviceAttributeMultiprocessorCount, index);
    memcpy(card->uuid, uuid.bytes, sizeof card->uuid);

    /* Features follow a colon, and the kernels are built for any setting of them. */
    const char *name = properties.known.gcnArchName;
    snprintf(card->target, sizeof card->target, "%.*s", (int)strcspn(name, ":"), name);
    snprintf(card->features, sizeof card->features, "%s", name + strcspn(name, ":"));
    const long chip = strtol(name + strlen("gfx"), NULL, 16);
    if (chip == 0x90a || (chip >= 0x940 && chip < 0x1000)) {
        card->accelerated = TN_DTYPES_FLOAT;
    } else if (chip == 0x908 || chip >= 0x1100) {
        card->accelerated = TN_DTYPES_HALF;
    }
    return (int)code;
}

/* A plugin with a generic target has all its kernels in version 6 of the code objects' format. */
tn_status gpu_driver_check_target(const gpu_card *card)
{
    if (!hip_built_target(card->target)) {
        return gpu_host->fail(TN_ERR_NO_DEVICE,
                              "the plugin has no kernels for the architecture of %s, which is %s, "
                              "only for %s; rebuild it with -DTENON_HIP_ARCHITECTURES=%s",
                              card->name, card->target, HIP_TARGETS, card->target);
    }
    if (strstr(HIP_TARGETS, "generic") && version < VERSION_WITH_GENERIC_TARGETS) {
        return gpu_host->fail(TN_ERR_NO_DEVICE,
                              "the HIP runtime is older than the plugin's kernels: it is version "
                              "%d.%d, and generic targets need 6.4; update ROCm, or rebuild the "
                              "plugin with -DTENON_HIP_ARCHITECTURES=%s",
                              version / 10000000, version / 100000 % 100, card->target);
    }
    return TN_OK;
}

gpu_fault gpu_driver_fault(int code)
{
    if (code == hipErrorOutOfMemory) {
        return GPU_FAULT_OUT_OF_MEMORY;
    }
    if (code == hipErrorDeinitialized || code == hipErrorECCNotCorrectable ||
        code == hipErrorIllegalAddress || code == hipErrorLaunchTimeOut ||
        code == hipErrorLaunchFailure || code == hipErrorAssert) {
        return GPU_FAULT_LOST;
    }
    return code == hipErrorNoBinaryForGpu ? GPU_FAULT_NO_IMAGE : GPU_FAULT_OTHER;
}

const char *gpu_driver_error_name(int code)
{
    /* The failure is now Tenon's to report, so the program's own next check must not find it. */
    (void)hip.hipGetLastError();
    return hip.hipGetErrorName((hipError_t)code);
}
