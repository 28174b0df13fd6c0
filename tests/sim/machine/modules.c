/* Modules and launches. A kernel must be in the real image; what runs is its source, compiled for
 * the host. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "machine/machine.h"
#include "machine/threads.h"

enum { MOST_ARGUMENT_BYTES = 4096, MOST_THREADS = 1024 };

typedef struct function {
    sim_object object;
    struct function *sibling;
    const sim_kernel *kernel;
    char name[64];
} function;

typedef struct module {
    sim_object object;
    sim_code code;
    function *functions;
} module;

int sim_module_load(sim_context *context, sim_code code, void *module_out)
{
    module *made = NULL;
    int result = sim_unsafe_call(context);
    result = result ? result : sim_create(context, SIM_MODULE, sizeof *made, &made);
    if (result == SIM_OK) {
        made->code = code;
        memcpy(module_out, &made, sizeof(void *));
    }
    return result;
}

int sim_module_unload(void *module_handle)
{
    if (sim_check(module_handle, SIM_MODULE, NULL) == SIM_INVALID_HANDLE) {
        sim_misuse("a module that does not exist was unloaded");
    }
    module *loaded = module_handle;
    const int code = sim_unsafe_call(loaded->object.context);
    if (code != SIM_OK) {
        return code;
    }
    sim_drain(loaded->object.context);
    for (function *next = loaded->functions, *gone; (gone = next);) {
        next = gone->sibling;
        sim_destroy(gone);
    }
    sim_destroy(loaded);
    return SIM_OK;
}

/* Where loading is lazy, this is what loads a kernel. */
int sim_module_find(void *module_handle, const char *name, void *function_out)
{
    module *loaded = module_handle;
    int code = sim_check(loaded, SIM_MODULE, NULL);
    code = code ? code : sim_unsafe_call(loaded->object.context);
    if (code != SIM_OK) {
        return code;
    }
    char symbol[128];
    snprintf(symbol, sizeof symbol, "%s%s%s", loaded->code.prefix, name, loaded->code.suffix);
    if (loaded->code.bytes &&
        !memmem(loaded->code.bytes, loaded->code.size, symbol, strlen(symbol) + 1)) {
        return SIM_NOT_FOUND;
    }
    snprintf(symbol, sizeof symbol, "sim_kernel_%s", name);
    const sim_kernel *kernel = dlsym(RTLD_DEFAULT, symbol);
    if (!kernel) {
        sim_misuse("the kernel %s was not compiled for the host", name);
    }
    function *made = NULL;
    code = sim_create(loaded->object.context, SIM_FUNCTION, sizeof *made, &made);
    if (code == SIM_OK) {
        made->kernel = kernel;
        snprintf(made->name, sizeof made->name, "%s", name);
        made->sibling = loaded->functions;
        loaded->functions = made;
        memcpy(function_out, &made, sizeof(void *));
    }
    return code;
}

typedef struct launch {
    const function *function;
    sim_position shape;
    _Alignas(16) char args[MOST_ARGUMENT_BYTES];
} launch;

static void run_launch(sim_context *context, void *payload)
{
    launch *queued = payload;
    const function *called = queued->function;
    sim_translate(context, queued->args, called->kernel->args_bytes, called->name);
    sim_run_grid(called->kernel, queued->args, queued->shape, called->name);
}

int sim_launch(const sim_context *context, void *function_handle, const unsigned grid[3],
               const unsigned block[3], void *stream, const void *args, size_t bytes)
{
    const function *called = function_handle;
    const int code = context ? sim_check(called, SIM_FUNCTION, context) : SIM_INVALID_CONTEXT;
    if (code != SIM_OK) {
        return code;
    }
    const sim_kernel *kernel = called->kernel;
    const uint64_t most_blocks =
        context->vendor == SIM_HIP && block[0] ? UINT32_MAX / block[0] : INT32_MAX;
    if (grid[0] == 0 || grid[0] > most_blocks || grid[1] > 65535 || grid[2] > 65535 ||
        block[0] == 0 || block[0] > kernel->most_threads || block[0] > MOST_THREADS ||
        kernel->args_bytes > MOST_ARGUMENT_BYTES) {
        return sim_invalidate(stream, SIM_INVALID_VALUE);
    }
    if (grid[1] * grid[2] != 1 || block[1] * block[2] != 1) {
        sim_misuse("%s has a grid of several dimensions, which the stand-in does not run",
                   called->name);
    }
    if (bytes != 0 && bytes != kernel->args_bytes) {
        sim_misuse("%s takes %zu bytes, and got %zu", called->name, kernel->args_bytes, bytes);
    }
    launch queued;
    queued.function = called;
    queued.shape = (sim_position){
        .threads = block[0], .blocks = grid[0], .warp_size = (unsigned)sim_warp_size(context)};
    memcpy(queued.args, args, kernel->args_bytes);
    sim_need_handle(stream, called);
    for (size_t at = 0; sim_capturing(stream) && at + sizeof(void *) <= kernel->args_bytes;
         at += sizeof(void *)) {
        const void *word = NULL;
        memcpy(&word, queued.args + at, sizeof word);
        sim_need_buffer(stream, word);
    }
    return sim_enqueue_kernel(context, stream, run_launch, &queued,
                              offsetof(launch, args) + kernel->args_bytes);
}
