#include "runtime/device/dtypes.h"
#include "base/error.h"
#include "base/op_table.h"
#include "runtime/loader/plugin_table.h"

enum { ALL_USAGES = TN_USAGE_STORAGE | TN_USAGE_ARITHMETIC | TN_USAGE_ACCELERATED };

#define INDEX_AND_BYTE_DTYPES (TN_DTYPES_BITWISE & ~(TN_DTYPE_BIT(TN_I16) | TN_DTYPE_BIT(TN_U16)))

/* The i32 sums of the int8 products are no reason to withhold them. */
static bool has_operands(tn_op op, tn_dtype dtype, tn_dtype_set stored)
{
    tn_dtype_set needed = TN_DTYPE_BIT(dtype == TN_QFLOAT ? TN_U8 : dtype);
    needed |= op_i64_input(op) >= 0 ? TN_DTYPE_BIT(TN_I64) : 0;
    needed |= op == TN_OP_WHERE || op_has(op, OP_TRUTH_KERNEL) ? TN_DTYPE_BIT(TN_BOOL) : 0;
    for (int32_t i = 0; i < MAX_OP_RESULTS; i++) {
        const tn_dtype by_rule[RESULT_QUANTIZED + 1] = {[RESULT_BOOL] = TN_BOOL,
                                                        [RESULT_INDEX] = TN_I64,
                                                        [RESULT_SUM] = dtype_of_sum(dtype),
                                                        [RESULT_QUANTIZED] = TN_U8};
        tn_dtype result = by_rule[op_table[op].results[i]];
        needed |= result ? TN_DTYPE_BIT(result) : 0;
    }
    return !(needed & ~stored);
}

/* The dtypes of data on which code that was written for `abi_minor` may be given the op. Only since
 * minor 1 may scales be f32 where no tensor is. */
static tn_dtype_set usable_dtypes(tn_op op, tn_dtype_set stored, uint32_t abi_minor)
{
    tn_dtype_set usable = 0;
    bool has_scales = abi_minor >= 1 || dtype_in(TN_F32, stored);
    for (tn_dtype dtype = 1; dtype < TN_DTYPE_COUNT; dtype++) {
        bool needs_scales = dtype == TN_QFLOAT || op_table[op].results[0] == RESULT_QUANTIZED;
        if (has_operands(op, dtype, stored) && (has_scales || !needs_scales)) {
            usable |= TN_DTYPE_BIT(dtype);
        }
    }
    return usable;
}

static void withdraw_unusable(hardware *on, tn_op op)
{
    on->graphs.dtypes[op] &= usable_dtypes(op, on->stored, on->graphs.table.abi_minor);
    for (kernel *each = on->kernels.by_op[op]; each; each = each->next) {
        each->dtypes &= usable_dtypes(op, on->stored, each->abi_minor);
    }
    for (tn_dtype dtype = 0; dtype < TN_DTYPE_COUNT; dtype++) {
        on->graphs.to_dtypes[op][dtype] &= (uint32_t)on->stored;
        const kernel **first = &on->kernels.first[op][dtype];
        while (*first && !dtype_in(dtype, (*first)->dtypes)) {
            *first = (*first)->next;
        }
    }
}

void dtypes_read(tn_device *device)
{
    hardware *on = device->hardware;
    for (tn_dtype dtype = 1; dtype_is_plain(dtype); dtype++) {
        uint32_t usage = on->plugin->dtype_usage(&device->stream->context, dtype);
        on->usages[dtype] = usage == USAGE_AS_HOST ? usage : usage & ALL_USAGES;
        on->stored |= usage & TN_USAGE_STORAGE ? TN_DTYPE_BIT(dtype) : 0;
    }
    for (tn_op op = 0; op < TN_OP_COUNT && on->stored != TN_DTYPES_PLAIN; op++) {
        withdraw_unusable(on, op);
    }
}

bool device_computes(const tn_device *device, tn_dtype dtype)
{
    for (tn_op op = 1; op < TN_OP_COUNT && dtype_in(dtype, TN_DTYPES_ORDERED); op++) {
        if (!op_has(op, OP_WRITES) && op != TN_OP_CAST &&
            device->hardware->kernels.first[op][dtype]) {
            return true;
        }
    }
    return false;
}

/* What would hold f32 at `reduced`, or NONE. */
static tn_dtype stand_in_for_f32(const tn_device *device)
{
    tn_dtype_set stored = device->hardware->stored;
    if (dtype_in(TN_F32, stored) || !(stored & TN_DTYPES_HALF)) {
        return TN_DTYPE_NONE;
    }
    bool prefers_bf16 = device_computes(device, TN_BF16) && !device_computes(device, TN_F16);
    return dtype_in(TN_F16, stored) && !prefers_bf16 ? TN_F16 : TN_BF16;
}

void dtypes_settle(tn_device *device)
{
    hardware *on = device->hardware;
    tn_dtype half = stand_in_for_f32(device);
    kernel_table_limit_results(&on->kernels, on->stored);
    on->kept = INDEX_AND_BYTE_DTYPES & ~on->stored;
    on->lacks_f32 = half || (!device_computes(device, TN_F32) &&
                             (device_computes(device, TN_F16) || device_computes(device, TN_BF16)));
    if (half) {
        on->kernels.wanted = TN_PRECISION_REDUCED;
    }
    if (half && on->context.precision == TN_PRECISION_REDUCED) {
        on->f32_as = half;
        on->kept |= TN_DTYPE_BIT(TN_F32); /* for the scales of quantized tensors */
    }
    if (on->f32_as || device_keeps(device, TN_BOOL)) {
        device->flags |= DEVICE_ADAPTS;
    }
}

tn_status device_check_storage(const tn_device *device, tn_dtype dtype)
{
    TRY(dtype_check_plain(dtype));
    if (dtype_in(dtype, device->hardware->stored | device->hardware->kept)) {
        return TN_OK;
    }
    tn_dtype half = dtype == TN_F32 ? stand_in_for_f32(device) : TN_DTYPE_NONE;
    return half ? fail(TN_ERR_UNSUPPORTED_DTYPE,
                       "device %s cannot store dtype f32; use %s, or set precision = reduced for "
                       "the device to hold f32 as that",
                       device->name, tn_dtype_name(half))
                : fail(TN_ERR_UNSUPPORTED_DTYPE,
                       "device %s cannot store dtype %s; use another dtype or device", device->name,
                       tn_dtype_name(dtype));
}

tn_dtype tn_device_held_dtype(const tn_device *device, tn_dtype dtype)
{
    if (!device) {
        error_null_handle(__func__);
        return TN_DTYPE_NONE;
    }
    /* The scales of a quantized tensor have one of two dtypes. */
    tn_dtype_set needed = dtype == TN_QFLOAT      ? TN_DTYPE_BIT(TN_F32) | TN_DTYPE_BIT(TN_F8E8M0)
                          : dtype_is_plain(dtype) ? TN_DTYPE_BIT(dtype)
                                                  : 0;
    return needed & (device->hardware->stored | device->hardware->kept)
               ? device_narrowed(device, dtype)
               : TN_DTYPE_NONE;
}
