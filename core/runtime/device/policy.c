/* The dtypes that a device has, and its default ones. */
#include "base/error.h"
#include "base/types/dtype.h"
#include "runtime/device/dtypes.h"
#include "runtime/loader/choice.h"
#include "runtime/loader/plugin_table.h"

enum { FLOAT_SHIFT = 0, INT_SHIFT = 16, FIELD = 0xffff };

/* Where no host backend says more: any bytes can be stored, and kernels are arithmetic. */
static uint32_t usage_from_kernels(const tn_device *device, tn_dtype dtype)
{
    return TN_USAGE_STORAGE | (device_computes(device, dtype) ? TN_USAGE_ARITHMETIC : 0);
}

uint32_t tn_device_dtype_usage(tn_device *device, tn_dtype dtype)
{
    if (!device) {
        error_null_handle(__func__);
        return TN_USAGE_NONE;
    }
    if (dtype == TN_QFLOAT) { /* its values are stored as bytes */
        return dtype_in(TN_U8, device->hardware->stored) ? TN_USAGE_STORAGE : TN_USAGE_NONE;
    }
    if (!dtype_is_plain(dtype)) {
        return TN_USAGE_NONE;
    }
    if (device->hardware->usages[dtype] == USAGE_AS_HOST) {
        saved_error earlier = error_suspend();
        tn_device *host = runtime_host_device(device->runtime);
        error_resume(earlier, true);
        device = host ? host : device;
    }
    return device->hardware->usages[dtype] == USAGE_AS_HOST ? usage_from_kernels(device, dtype)
                                                            : device->hardware->usages[dtype];
}

tn_policy tn_device_policy(const tn_device *device)
{
    if (!device) {
        error_null_handle(__func__);
        return (tn_policy){TN_DTYPE_NONE, TN_DTYPE_NONE};
    }
    uint32_t word = atomic_load(&device->hardware->policy);
    return (tn_policy){.float_dtype = word >> FLOAT_SHIFT & FIELD,
                       .int_dtype = word >> INT_SHIFT & FIELD};
}

static tn_status check_default(const char *function, tn_device *device, tn_dtype dtype,
                               tn_kind kind)
{
    if (!device) {
        return null_handle(function);
    }
    if (tn_dtype_check_kind(dtype, kind) != TN_OK) {
        error_prefix("the default %s dtype of %s", kind == TN_KIND_INT ? "int" : "float",
                     device->name);
        return failed();
    }
    if (device_keeps(device, dtype)) {
        return TN_OK;
    }
    uint32_t usage = tn_device_dtype_usage(device, dtype);
    if (!(usage & TN_USAGE_STORAGE) || !(usage & TN_USAGE_ARITHMETIC)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "%s cannot be a default dtype of %s, which cannot %s it", tn_dtype_name(dtype),
                    device->name, usage & TN_USAGE_STORAGE ? "compute on" : "store");
    }
    return TN_OK;
}

static void set_field(tn_device *device, int shift, tn_dtype dtype)
{
    _Atomic uint32_t *policy = &device->hardware->policy;
    uint32_t others = ~((uint32_t)FIELD << shift);
    uint32_t word = atomic_load(policy);
    while (!atomic_compare_exchange_weak(policy, &word, (word & others) | dtype << shift)) {
    }
}

tn_status tn_set_default_dtypes(tn_device *device, tn_dtype float_dtype, tn_dtype int_dtype)
{
    TRY(check_default(__func__, device, float_dtype, TN_KIND_FLOAT));
    TRY(check_default(__func__, device, int_dtype, TN_KIND_INT));
    atomic_store(&device->hardware->policy, float_dtype << FLOAT_SHIFT | int_dtype << INT_SHIFT);
    return TN_OK;
}

tn_status tn_set_default_float_dtype(tn_device *device, tn_dtype dtype)
{
    TRY(check_default(__func__, device, dtype, TN_KIND_FLOAT));
    set_field(device, FLOAT_SHIFT, dtype);
    return TN_OK;
}

tn_status tn_set_default_int_dtype(tn_device *device, tn_dtype dtype)
{
    TRY(check_default(__func__, device, dtype, TN_KIND_INT));
    set_field(device, INT_SHIFT, dtype);
    return TN_OK;
}
