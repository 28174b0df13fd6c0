/* host/driver.h's modules on HIP. */
#include <stdlib.h>
#include <string.h>

#include "functions.h"
#include "host/driver.h"
#include "targets.h"

/* The runtime gets a copy of the code on the heap. Given an address in the plugin, ROCm 6 opens the
 * plugin's file again, which fails if its path has a space or if it has been replaced. The runtime
 * may read the code for as long as the module is loaded. */
typedef struct hip_module {
    hipModule_t handle;
    _Alignas(max_align_t) char code[];
} hip_module;

/* An image is a clang offload bundle: a magic string, a count, and for each target an offset, a
 * size and a counted name that ends in the target's. This narrows it to one target's code object,
 * since given the bundle, ROCm 5 aborts if any GPU in the machine is missing from it. An image of
 * another kind, such as a compressed bundle, stays whole. */
static bool select_code(const char *target, const char **image, size_t *bytes)
{
    static const char magic[] = "__CLANG_OFFLOAD_BUNDLE__";
    if (*bytes < strlen(magic) || memcmp(*image, magic, strlen(magic)) != 0) {
        return true;
    }
    const char *next = *image + strlen(magic);
    const size_t wanted = strlen(target);
    uint64_t count = 0;
    memcpy(&count, next, sizeof count);
    for (next += sizeof count; count > 0; count--) {
        struct {
            uint64_t offset, size, name_length;
        } entry;
        memcpy(&entry, next, sizeof entry);
        next += sizeof entry + entry.name_length;
        if (entry.name_length >= wanted && memcmp(next - wanted, target, wanted) == 0) {
            *image += entry.offset;
            *bytes = entry.size;
            return true;
        }
    }
    return false;
}

int gpu_driver_load(const gpu_card *card, const void *image, size_t bytes, void **module)
{
    const char *target = hip_built_target(card->target), *code = image;
    if (!target || !select_code(target, &code, &bytes)) {
        return hipErrorNoBinaryForGpu;
    }
    hip_module *made = malloc(sizeof *made + bytes);
    if (!made) {
        return hipErrorOutOfMemory;
    }
    memcpy(made->code, code, bytes);
    const hipError_t result = hip.hipModuleLoadData(&made->handle, made->code);
    if (result != hipSuccess) {
        free(made);
        return (int)result;
    }
    *module = made;
    return hipSuccess;
}

int gpu_driver_unload(void *module)
{
    const hipError_t result = hip.hipModuleUnload(((hip_module *)module)->handle);
    free(module);
    return (int)result;
}

int gpu_driver_find(void *module, const char *name, void **function)
{
    return hip.hipModuleGetFunction((hipFunction_t *)function, ((hip_module *)module)->handle,
                                    name);
}
