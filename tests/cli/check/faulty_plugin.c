/* A backend with a queue and two kernels. It is correct unless the key `fault` says otherwise. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin.h>
#include <unistd.h>

/* clang-format off */
#define FAULTS(X) \
    X(none) X(no_kernels) X(f32_only) X(declines) X(chatter) \
    X(wrong_value) X(imprecise) X(loses_nan) X(skips_tail) X(small_grid) X(ignores_strides) \
    X(ignores_offset) X(ignores_output_offset) X(overrun) X(underrun) X(writes_input) \
    X(unchecked_index) X(missing_sync) X(eager_upload) X(lazy_upload) X(upload_offset) \
    X(download_offset) X(shared_state) X(kernel_leak) X(buffer_leak) X(wrong_status) \
    X(idle_sync) X(idle_host_sync) X(upload_hangs) X(whole_blocks) \
    X(crash) X(hang) X(exits) X(lost) X(crash_at_open) X(crash_at_close)
/* clang-format on */

#define FAULT_ID(name) FAULT_##name,
#define FAULT_NAME(name) #name,
typedef enum fault_id { FAULTS(FAULT_ID) } fault_id;
static const char *const fault_names[] = {FAULTS(FAULT_NAME) NULL};

static const tn_host *host;
static int32_t fault;

/* The queue holds one piece of work: an add, or an upload. */
static struct {
    pthread_mutex_t lock;
    bool adding;
    tn_operand a, b, sum;
    void *to;
    const void *from;
    size_t bytes;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER};

static float *element(const tn_operand *operand, int64_t index)
{
    int64_t at = fault == FAULT_ignores_offset && operand != &queue.sum ? 0 : operand->offset;
    if (fault == FAULT_ignores_output_offset && operand == &queue.sum) {
        at = 0;
    }
    if (fault == FAULT_ignores_strides && operand->strides[0] > 0) {
        return (float *)operand->buffer + at + index % (operand->strides[0] * operand->dims[0]);
    }
    for (int32_t axis = operand->rank - 1; axis >= 0; axis--) {
        int64_t stride =
            fault == FAULT_ignores_offset ? llabs(operand->strides[axis]) : operand->strides[axis];
        at += index % operand->dims[axis] * stride;
        index /= operand->dims[axis];
    }
    return (float *)operand->buffer + at;
}

static void run_add(void)
{
    int64_t count = queue.sum.count;
    int64_t done = fault == FAULT_skips_tail                    ? count / 8 * 8
                   : fault == FAULT_small_grid && count > 65535 ? 65535
                                                                : count;
    for (int64_t i = 0; i < done; i++) {
        float sum = *element(&queue.a, i) + *element(&queue.b, i);
        *element(&queue.sum, i) = fault == FAULT_wrong_value && i == 100   ? sum + 1
                                  : fault == FAULT_imprecise               ? sum * 1.000001F
                                  : fault == FAULT_loses_nan && sum != sum ? 0
                                                                           : sum;
    }
    float *first = element(&queue.sum, 0);
    if (fault == FAULT_overrun || fault == FAULT_underrun) {
        first[fault == FAULT_overrun ? count : -1] = 0;
    } else if (fault == FAULT_writes_input) {
        *element(&queue.a, 0) = 12345;
    }
}

/* The caller holds the lock. */
static void drain(void)
{
    if (queue.adding) {
        run_add();
    } else if (queue.bytes) {
        memcpy(queue.to, queue.from, queue.bytes);
    }
    queue.adding = false;
    queue.bytes = 0;
}

static void finish(void)
{
    pthread_mutex_lock(&queue.lock);
    drain();
    pthread_mutex_unlock(&queue.lock);
}

static tn_status sync_queue(const tn_context *at)
{
    (void)at;
    if (fault != FAULT_idle_sync && fault != FAULT_idle_host_sync) {
        finish();
    }
    return TN_OK;
}

static tn_status add(const tn_call *call)
{
    static void *volatile leaked;
    static const tn_call *volatile shared;
    if (fault == FAULT_crash) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    } else if (fault == FAULT_hang) {
        pause();
    } else if (fault == FAULT_exits) {
        _exit(0);
    } else if (fault == FAULT_lost) {
        return host->fail(TN_ERR_DEVICE_LOST, "the <card> & its \"bus\"\x1b fell off");
    } else if (fault == FAULT_declines && call->outputs[0]->count > 1000) {
        return TN_DECLINED;
    } else if (fault == FAULT_chatter) {
        puts("chatter");
    } else if (fault == FAULT_kernel_leak) {
        leaked = malloc(40);
        (void)leaked;
    } else if (fault == FAULT_shared_state) {
        shared = call;
        usleep(2000);
        if (shared != call) {
            return TN_OK;
        }
    }
    pthread_mutex_lock(&queue.lock);
    drain();
    queue.adding = true;
    queue.a = *call->inputs[0];
    queue.b = *call->inputs[1];
    queue.sum = *call->outputs[0];
    pthread_mutex_unlock(&queue.lock);
    return TN_OK;
}

static tn_status take(const tn_call *call)
{
    finish();
    const float *x = tn_operand_data(call->inputs[0]);
    const int64_t *indices = tn_operand_data(call->inputs[1]), *dims = call->outputs[0]->dims;
    float *out = tn_operand_data(call->outputs[0]);
    int64_t limit = call->inputs[0]->dims[1];
    for (int64_t line = 0; line < dims[0] * dims[1]; line++) {
        int64_t index = indices[line % dims[1]];
        if ((index < -limit || index >= limit) && fault != FAULT_unchecked_index) {
            return host->fail(TN_ERR_INDEX, "an index is out of range");
        }
        index = (index % limit + limit) % limit;
        memcpy(out + line * dims[2], x + (line / dims[1] * limit + index) * dims[2],
               (size_t)dims[2] * sizeof *out);
    }
    return TN_OK;
}

/* Listed only as a fault: it takes each row to be a whole number of blocks. */
static tn_status dequantize(const tn_call *call)
{
    finish();
    const int8_t *values = tn_operand_data(call->inputs[0]);
    const float *scales = tn_operand_data(call->inputs[1]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        ((float *)tn_operand_data(call->outputs[0]))[i] =
            (float)values[i] * scales[i / call->attrs->block];
    }
    return TN_OK;
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    (void)at;
    if (fault == FAULT_no_kernels) {
        return TN_OK;
    }
    tn_kernel kernel = {
        .size = sizeof kernel, .op = TN_OP_TAKE, .dtypes = TN_DTYPE_BIT(TN_F32), .function = take};
    if (fault == FAULT_whole_blocks) {
        kernel.op = TN_OP_DEQUANTIZE;
        kernel.dtypes = TN_DTYPES_QUANTIZED;
        kernel.to_dtypes = TN_DTYPE_BIT(TN_F32);
        kernel.function = dequantize;
        return host->add_kernel(device, &kernel);
    }
    tn_status status = host->add_kernel(device, &kernel);
    kernel.op = TN_OP_ADD;
    kernel.flags = TN_KERNEL_STRIDED;
    kernel.function = add;
    return status == TN_OK ? host->add_kernel(device, &kernel) : status;
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    (void)instance;
    tn_device_desc device = {.size = sizeof device, .model = "Faulty One"};
    tn_status status = host->option_choice(backend, "fault", fault_names, &fault);
    device.host_memory = fault == FAULT_idle_host_sync;
    if (fault == FAULT_crash_at_open) {
        abort();
    }
    return status == TN_OK ? host->add_device(backend, &device) : status;
}

static void close_device(void *instance, void *device)
{
    (void)instance, (void)device;
    if (fault == FAULT_crash_at_close) {
        abort();
    }
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    (void)at;
    *buffer = request->bytes >> 32 ? NULL : aligned_alloc(request->alignment, request->bytes);
    tn_status full = fault == FAULT_wrong_status ? TN_ERR_PLUGIN : TN_ERR_OUT_OF_MEMORY;
    return *buffer ? TN_OK : host->fail(full, "full");
}

static void release(const tn_context *at, void *buffer, size_t bytes)
{
    (void)at;
    if (fault == FAULT_idle_sync && (buffer == queue.a.buffer || buffer == queue.b.buffer)) {
        memset(buffer, 0, bytes); /* as the buffer's next owner would */
        finish();
    } else if (fault == FAULT_idle_host_sync) {
        finish();
    }
    if (fault != FAULT_buffer_leak) {
        free(buffer);
    }
}

static tn_status upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    (void)at;
    if (fault == FAULT_upload_hangs) {
        pause();
    }
    char *to = (char *)buffer + (fault == FAULT_upload_offset ? offset / 4 * 4 : offset);
    pthread_mutex_lock(&queue.lock);
    if (fault != FAULT_eager_upload) {
        drain();
    }
    if (fault == FAULT_lazy_upload) {
        queue.to = to;
        queue.from = from;
        queue.bytes = bytes;
    } else {
        memcpy(to, from, bytes);
    }
    pthread_mutex_unlock(&queue.lock);
    return TN_OK;
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    (void)at;
    if (fault != FAULT_missing_sync) {
        finish();
    }
    memcpy(to, (char *)buffer + (fault == FAULT_download_offset ? 0 : offset), bytes);
    return TN_OK;
}

static uint32_t dtype_usage(const tn_context *at, tn_dtype dtype)
{
    (void)at;
    if (fault == FAULT_f32_only && dtype != TN_F32) {
        return 0;
    }
    bool computes = (TN_DTYPES_ORDERED & TN_DTYPE_BIT(dtype)) != 0;
    return TN_USAGE_STORAGE | (computes ? TN_USAGE_ARITHMETIC : 0);
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    (void)host_abi;
    static const tn_plugin plugin = {
        .size = sizeof plugin,
        .abi = TN_ABI_VERSION,
        .list_devices = list_devices,
        .allocate = allocate,
        .free = release,
        .upload = upload,
        .download = download,
        .close_device = close_device,
        .sync = sync_queue,
        .dtype_usage = dtype_usage,
        .list_kernels = list_kernels,
    };
    host = services;
    return &plugin;
}
