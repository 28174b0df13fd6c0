#include "collective/interface.h"

#include <stdio.h>
#include <string.h>

#include "collective/collective.h"
#include "host/process.h"

#define NAME_OF(result, name, parameters) #name,

/* False, with the reason, unless the library has every function and fits the plugin. */
static bool bind(void *library, gpu_nccl *nccl, gpu_reason *why)
{
    static const char *const names[] = {GPU_NCCL_FUNCTIONS(NAME_OF) NULL};
    *nccl = (gpu_nccl){0};
    const bool complete = gpu_library_bind(library, names, nccl, why);
    int version = 0;
    if (nccl->ncclGetVersion && nccl->ncclGetVersion(&version) == GPU_NCCL_SUCCESS &&
        version < GPU_NCCL_OLDEST) {
        /* Up to 2.8, the minor version had one digit. */
        const int major = version < 10000 ? 1000 : 10000;
        snprintf(why->text, sizeof why->text, "its version, %d.%d.%d, is too old", version / major,
                 version % major / 100, version % 100);
        return false;
    }
    return complete && (!gpu_this_collectives.fits || gpu_this_collectives.fits(library, why));
}

tn_status gpu_nccl_open(const tn_context *at, gpu_nccl *nccl)
{
    const char *chosen = ((const gpu_instance *)at->instance)->collective_library;
    const char *const given[] = {chosen, NULL};
    const char *name = gpu_this_collectives.library;
    gpu_notice_fork();
    const tn_status status = gpu_refuse_after_fork(TN_ERR_DEVICE_LOST);
    if (status != TN_OK) {
        return status;
    }
    if (strcmp(chosen, "off") == 0) {
        return gpu_host->fail(TN_ERR_NO_DEVICE, "%s is not used, since `collective_library` is off",
                              name);
    }
    gpu_reason why = {""};
    void *library =
        gpu_library_open(strcmp(chosen, "auto") == 0 ? gpu_this_collectives.paths : given, &why);
    if (library && bind(library, nccl, &why)) {
        return TN_OK;
    }
    return gpu_host->fail(TN_ERR_NO_DEVICE,
                          "there is no usable %s (%s); install version 2.14 or later, give its "
                          "path as the backend's `collective_library`, or set `collectives = mpi`",
                          name, why.text);
}

tn_status gpu_nccl_explain(const gpu_nccl *nccl, int result, const char *action, gpu_reason *why)
{
    const bool is_peers = result == GPU_NCCL_SYSTEM_ERROR || result == GPU_NCCL_REMOTE_ERROR;
    const char *last = nccl->ncclGetLastError(NULL);
    const bool has_last = last && last[0];
    snprintf(why->text, sizeof why->text, "%s could not %s%s: %.120s (%d)%s%.200s",
             gpu_this_collectives.library, action,
             is_peers ? ", since another rank is gone or cannot be reached" : "",
             nccl->ncclGetErrorString(result), result, has_last ? "; its last warning was: " : "",
             has_last ? last : "");
    if (is_peers) {
        return TN_ERR_PEER;
    }
    const bool is_invalid = result == GPU_NCCL_INVALID_ARGUMENT || result == GPU_NCCL_INVALID_USAGE;
    return is_invalid ? TN_ERR_INVALID_ARGUMENT : TN_ERR_PLUGIN;
}
