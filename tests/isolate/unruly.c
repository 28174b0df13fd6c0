/* A 1.0 plugin with two devices, which misbehaves as its section says:
 *
 *   fault  what it does; see `faults`
 *   at     where: create, list, open, allocate, upload, download, sync, neg, infer or destroy
 *   after  how many calls there go well first (0)
 *
 * UNRULY_EARLY=constructor or entry has it crash there. Its kernels are neg, exp and take on f32,
 * and it has the custom op unruly.scale. exp takes as much scratch as it has output, and logs. */
#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tenon/plugin.h>
#include <unistd.h>

static const tn_host *host;

typedef struct unruly {
    tn_backend *backend;
    const char *fault, *at;
    int64_t after;
} unruly;

static void crash(void)
{
    *(volatile int *)(uintptr_t)getpagesize() = 0; /* NOLINT: the first pages are never mapped */
}

static void crash_if_early(const char *place)
{
    const char *wanted = getenv("UNRULY_EARLY");
    if (wanted && strcmp(wanted, place) == 0) {
        crash();
    }
}

__attribute__((constructor)) static void construct(void)
{
    crash_if_early("constructor");
}

static void leave(void)
{
    exit(7);
}

static void leave_at_once(void)
{
    _exit(8);
}

static void end_thread(void)
{
    pthread_exit(NULL);
}

static void kill_itself(void)
{
    raise(SIGKILL);
}

static void stop(void)
{
    raise(SIGSTOP);
}

static void hang(void)
{
    for (;;) {
        pause();
    }
}

static void dawdle(void)
{
    usleep(40 * 1000);
}

static void babble(void)
{
    for (int descriptor = 3; descriptor < 16; descriptor++) {
        (void)!write(descriptor, "nonsense", 5);
    }
}

static void close_all(void)
{
    for (int descriptor = 3; descriptor < 16; descriptor++) {
        close(descriptor);
    }
}

/* Its child keeps the socket open. */
static void fork_and_crash(void)
{
    if (fork() == 0) {
        sleep(2);
        _exit(0);
    }
    crash();
}

static void fill_shared_memory(int byte)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[512];
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest = NULL;
        uintptr_t start = strtoull(line, &rest, 16);
        uintptr_t end = strtoull(rest + 1, &rest, 16);
        if (strncmp(rest, " rw-s", 5) == 0) {
            memset((void *)start, byte, end - start < 1 << 16 ? end - start : 1 << 16); /* NOLINT */
        }
    }
    if (maps) {
        fclose(maps);
    }
}

static void scribble(void)
{
    fill_shared_memory(0x5a);
}

static void wipe(void)
{
    fill_shared_memory(0);
}

/* With the right to, it finds the file behind its own shared memory. */
static void shrink_shared_memory(void)
{
    DIR *folder = opendir("/proc/self/map_files");
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        char link[300];
        char target[64] = "";
        snprintf(link, sizeof link, "/proc/self/map_files/%s", entry->d_name);
        if (readlink(link, target, sizeof target - 1) > 0 && strncmp(target, "/memfd:", 7) == 0) {
            (void)!truncate(link, 0);
        }
    }
    if (folder) {
        closedir(folder);
    }
}

static void print(void)
{
    puts("unruly was here");
    fflush(stdout);
}

static const struct {
    const char *name;
    void (*commit)(void);
    tn_status status;
} faults[] = {
    {"crash", crash, TN_OK},
    {"end_thread", end_thread, TN_OK},
    {"abort", abort, TN_OK},
    {"exit", leave, TN_OK},
    {"_exit", leave_at_once, TN_OK},
    {"kill", kill_itself, TN_OK},
    {"stop", stop, TN_OK},
    {"hang", hang, TN_OK},
    {"dawdle", dawdle, TN_OK},
    {"babble", babble, TN_OK},
    {"close", close_all, TN_OK},
    {"fork", fork_and_crash, TN_OK},
    {"scribble", scribble, TN_OK},
    {"wipe", wipe, TN_OK},
    {"shrink", shrink_shared_memory, TN_OK},
    {"print", print, TN_OK},
    {"decline", NULL, TN_DECLINED},
    {"lose", NULL, TN_ERR_DEVICE_LOST},
    {"refuse", NULL, TN_ERR_OUT_OF_MEMORY},
};

static tn_status misbehave(unruly *self, const char *place)
{
    if (!self->fault || !self->at || strcmp(self->at, place) != 0 || self->after-- > 0) {
        return TN_OK;
    }
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++) {
        if (strcmp(faults[i].name, self->fault) != 0) {
            continue;
        }
        if (faults[i].commit) {
            faults[i].commit();
        }
        return faults[i].status > TN_DECLINED ? host->fail(faults[i].status, "it was told to")
                                              : faults[i].status;
    }
    return host->fail(TN_ERR_CONFIG, "there is no fault %s", self->fault);
}

static tn_status infer_scale(const tn_call *call, tn_output_type *const *outputs)
{
    if (call->inputs[0]->rank != 1) {
        return host->fail(TN_ERR_SHAPE, "expected a vector");
    }
    outputs[0]->shape.dims[0] = call->inputs[0]->dims[0] / 2;
    return misbehave((unruly *)call->data, "infer");
}

/* The first half of a vector, times the attribute. */
static tn_status scale(const tn_call *call)
{
    const float *x = tn_operand_data(call->inputs[0]);
    float *y = tn_operand_data(call->outputs[0]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        y[i] = x[i] * (float)call->attrs->custom[0].real;
    }
    return TN_OK;
}

static tn_status create(tn_backend *backend, void **instance)
{
    unruly *self = *instance = calloc(1, sizeof *self);
    if (!self) {
        return host->fail(TN_ERR_OUT_OF_MEMORY, "no memory");
    }
    *self = (unruly){backend, host->option(backend, "fault"), host->option(backend, "at"), 0};
    const tn_custom_op op = {.size = sizeof op,
                             .name = "unruly.scale",
                             .input_count = 1,
                             .output_count = 1,
                             .attributes = "by=2",
                             .infer = infer_scale,
                             .dtypes = TN_DTYPE_BIT(TN_F32),
                             .function = scale,
                             .data = self};
    tn_status status = host->option_int(backend, "after", 0, INT32_MAX, &self->after);
    status = status == TN_OK ? host->add_op(backend, &op) : status;
    status = status == TN_OK ? misbehave(self, "create") : status;
    if (status != TN_OK) {
        free(self);
    }
    return status;
}

static void destroy(void *instance)
{
    misbehave(instance, "destroy");
    free(instance);
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    const tn_device_desc device = {.size = sizeof device, .model = "Unruly", .host_memory = true};
    tn_status status = misbehave(instance, "list");
    status = status == TN_OK ? host->add_device(backend, &device) : status;
    return status == TN_OK ? host->add_device(backend, &device) : status;
}

static tn_status open_device(void *instance, int32_t index, void **device)
{
    (void)index;
    *device = NULL;
    return misbehave(instance, "open");
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    tn_status status = misbehave(at->instance, "allocate");
    *buffer = status == TN_OK ? aligned_alloc(request->alignment, request->bytes) : NULL;
    return *buffer || status != TN_OK ? status : host->fail(TN_ERR_OUT_OF_MEMORY, "no memory");
}

static void release(const tn_context *at, void *buffer, size_t bytes)
{
    (void)at, (void)bytes;
    free(buffer);
}

static tn_status upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    memcpy((char *)buffer + offset, from, bytes);
    return misbehave(at->instance, "upload");
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    memcpy(to, (char *)buffer + offset, bytes);
    return misbehave(at->instance, "download");
}

static tn_status synchronize(const tn_context *at)
{
    return misbehave(at->instance, "sync");
}

static tn_status negate(const tn_call *call)
{
    const float *x = tn_operand_data(call->inputs[0]);
    float *y = tn_operand_data(call->outputs[0]);
    tn_status status = misbehave(call->context->instance, "neg");
    for (int64_t i = 0; i < call->outputs[0]->count && status == TN_OK; i++) {
        y[i] = -x[i];
    }
    return status;
}

static tn_status exponential(const tn_call *call)
{
    const float *x = tn_operand_data(call->inputs[0]);
    size_t count = (size_t)call->outputs[0]->count;
    float *y = NULL;
    tn_status status = host->scratch(call, count * sizeof *y, (void **)&y);
    if (status != TN_OK) {
        return status;
    }
    for (size_t i = 0; i < count; i++) {
        y[i] = expf(x[i]);
    }
    memcpy(tn_operand_data(call->outputs[0]), y, count * sizeof *y);
    host->log(((unruly *)call->context->instance)->backend, TN_LOG_INFO, "exp of %g", x[0]);
    return TN_OK;
}

static tn_status take(const tn_call *call)
{
    const tn_operand *x = call->inputs[0];
    const int64_t *indices = tn_operand_data(call->inputs[1]);
    if (x->dims[0] != 1 || x->dims[2] != 1) {
        return TN_DECLINED;
    }
    for (int64_t i = 0; i < call->inputs[1]->count; i++) {
        if (indices[i] < 0 || indices[i] >= x->dims[1]) {
            return host->fail(TN_ERR_INDEX, "the index is out of range");
        }
        ((float *)tn_operand_data(call->outputs[0]))[i] = ((float *)tn_operand_data(x))[indices[i]];
    }
    return TN_OK;
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    (void)at;
    const tn_kernel kernels[] = {{.op = TN_OP_NEG, .function = negate},
                                 {.op = TN_OP_EXP, .function = exponential},
                                 {.op = TN_OP_TAKE, .function = take}};
    tn_status status = TN_OK;
    for (size_t i = 0; i < sizeof kernels / sizeof kernels[0] && status == TN_OK; i++) {
        tn_kernel each = kernels[i];
        each.size = sizeof each;
        each.dtypes = TN_DTYPE_BIT(TN_F32);
        status = host->add_kernel(device, &each);
    }
    return status;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_plugin plugin = {.size = sizeof plugin,
                                     .abi = TN_ABI_VERSION,
                                     .description = "Unruly 1.0",
                                     .list_devices = list_devices,
                                     .allocate = allocate,
                                     .free = release,
                                     .upload = upload,
                                     .download = download,
                                     .create = create,
                                     .destroy = destroy,
                                     .open_device = open_device,
                                     .sync = synchronize,
                                     .list_kernels = list_kernels};
    (void)host_abi;
    crash_if_early("entry");
    host = services;
    return &plugin;
}
