#include "runtime/device/kernels.h"
#include "base/dtype.h"
#include "base/op_table.h"
#include "base/sized.h"
#include "runtime/device/device.h"

#include <stdlib.h>

const tn_attrs no_attrs = {.size = sizeof no_attrs};

static tn_status add_kernel(tn_device *device, const tn_kernel *offered)
{
    kernel_table *table = &device->kernels;
    if (!offered || !TN_HAS_FIELD(offered, tn_kernel, function)) {
        return fail(TN_ERR_PLUGIN, "expected a kernel with its size set to sizeof(tn_kernel)");
    }
    tn_kernel ours;
    sized_read(&ours, sizeof ours, offered);
    if ((int32_t)ours.op >= TN_OP_COUNT && device->plugin->abi > TN_ABI_VERSION) {
        return TN_OK;
    }
    if (!op_is_known(ours.op)) {
        return fail(TN_ERR_PLUGIN, "it lists a kernel for the unknown op number %d", (int)ours.op);
    }
    const op_traits *op = &op_table[ours.op];
    if (!ours.function) {
        return fail(TN_ERR_PLUGIN, "its kernel for %s has a NULL function", op->name);
    }
    bool product = ours.op == TN_OP_MATMUL || ours.op == TN_OP_LINEAR;
    bool quantized = ours.dtypes == TN_DTYPES_QUANTIZED && (product || ours.op == TN_OP_DEQUANTIZE);
    bool paired = quantized || ours.op == TN_OP_CAST;
    if (!ours.dtypes || (paired && !ours.to_dtypes)) {
        return fail(TN_ERR_PLUGIN, "its kernel for %s names no %s", op->name,
                    ours.dtypes ? "to_dtypes" : "dtypes");
    }
    if (!op_takes_kernel(ours.op)) {
        return fail(TN_ERR_PLUGIN, "it lists a kernel for %s, which the core does through assign",
                    op->name);
    }
    kernel *added = malloc(sizeof *added);
    if (!added) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a kernel's record");
    }
    *added =
        (kernel){.function = ours.function,
                 .data = ours.data,
                 .flags = ours.flags,
                 .dtypes = quantized ? ours.dtypes : ours.dtypes & op->dtypes & TN_DTYPES_PLAIN,
                 .to_dtypes = paired ? ours.to_dtypes : UINT64_MAX};
    kernel **end = &table->by_op[ours.op];
    while (*end) {
        end = &(*end)->next;
    }
    *end = added;
    for (tn_dtype dtype = 0; dtype < TN_DTYPE_COUNT; dtype++) {
        if (dtype_in(dtype, added->dtypes) && !table->first[ours.op][dtype]) {
            table->first[ours.op][dtype] = added;
        }
    }
    return TN_OK;
}

tn_status device_add_kernel(tn_device *device, const tn_kernel *offered)
{
    if (!device || !device->kernels.open) {
        return fail(TN_ERR_PLUGIN, "add_kernel may be called only from list_kernels");
    }
    /* After one defect the rest are ignored, so that its message is the one that stays. */
    if (device->kernels.defect == TN_OK) {
        device->kernels.defect = add_kernel(device, offered);
    }
    return device->kernels.defect;
}

void kernel_table_clear(kernel_table *table)
{
    for (int op = 0; op < TN_OP_COUNT; op++) {
        for (kernel *each = table->by_op[op], *next = NULL; each; each = next) {
            next = each->next;
            free(each);
        }
    }
}

const kernel *kernel_match(const kernel *from, tn_dtype dtype, tn_dtype to)
{
    while (from && !(dtype_in(dtype, from->dtypes) && dtype_in(to, from->to_dtypes))) {
        from = from->next;
    }
    return from;
}

tn_status device_scratch(const tn_call *call, size_t bytes, void **buffer)
{
    kernel_call *frame = (kernel_call *)call;
    *buffer = NULL;
    if (bytes > PTRDIFF_MAX) {
        return fail(TN_ERR_OUT_OF_MEMORY, "cannot allocate %zu bytes of scratch", bytes);
    }
    storage *scratch = storage_new(this_thread(), frame->device, bytes ? bytes : 1);
    if (!scratch) {
        return failed();
    }
    scratch->next = frame->scratch;
    frame->scratch = scratch;
    *buffer = scratch->buffer;
    return TN_OK;
}

static NOINLINE void release_scratch(storage *list)
{
    for (storage *next = NULL; list; list = next) {
        next = list->next;
        storage_release(this_thread(), list);
    }
}

tn_status kernel_run(tn_device *device, const kernel *chosen, kernel_call *frame)
{
    frame->call.size = sizeof frame->call;
    frame->call.context = &device->context;
    frame->call.data = chosen->data;
    frame->device = device;
    frame->scratch = NULL;
    uint32_t serial = error_serial();
    tn_status status = chosen->function(&frame->call);
    if (UNLIKELY(status != TN_OK && status != TN_DECLINED)) {
        status = device_failure(device, status, serial);
    }
    if (UNLIKELY(frame->scratch)) {
        release_scratch(frame->scratch);
    }
    return status;
}
