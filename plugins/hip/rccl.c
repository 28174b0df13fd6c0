/* collective/collective.h on RCCL. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "collective/collective.h"
#include "functions.h"

/* RCCL has one name in every release of ROCm, and another release's runtime does not know the
 * plugin's streams. */
static bool shares_the_runtime(void *library, gpu_reason *why)
{
    const void *theirs = dlsym(library, "hipSetDevice"), *ours = NULL;
    memcpy(&ours, &hip.hipSetDevice, sizeof ours);
    if (theirs && theirs != ours) {
        snprintf(why->text, sizeof why->text,
                 "it uses another HIP runtime than the plugin, which needs that of ROCm %d",
                 HIP_VERSION_MAJOR);
    }
    return !theirs || theirs == ours;
}

static const char *const paths[] = {"librccl.so.1", NULL};
const gpu_collectives_vendor gpu_this_collectives = {
    .engine = "rccl", .library = "RCCL", .paths = paths, .fits = shares_the_runtime};
