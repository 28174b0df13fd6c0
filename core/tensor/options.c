#include "tensor/options.h"
#include "base/sized.h"
#include "base/types/dtype.h"
#include "runtime/default_runtime.h"
#include "runtime/device/device.h"

void tn_options_init(tn_options *options, size_t size)
{
    if (options && size >= sizeof options->size) {
        memset(options, 0, size);
        options->size = (uint32_t)size;
    }
}

tn_status options_read(const tn_options *given, const char *function, tn_options *options)
{
    *options = (tn_options){.size = sizeof *options};
    if (given && given->size < sizeof given->size) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "%s: expected options with their size set; make them with TN_OPTIONS",
                    function);
    }
    if (given) {
        sized_read(options, sizeof *options, given);
    }
    if (!options->device && options->device_given) {
        return null_handle(function);
    }
    if (!options->device) {
        options->device = runtime_default_device();
    }
    return options->device ? TN_OK : named_status(failed(), function);
}

tn_status options_settle_dtype(tn_options *options, tn_kind kind, bool use_policy)
{
    if ((uint32_t)options->kind > TN_KIND_BOOL) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a kind, got the number %d",
                    (int)options->kind);
    }
    if (options->dtype != TN_DTYPE_NONE) {
        TRY(dtype_check_plain(options->dtype));
        return options->kind ? tn_dtype_check_kind(options->dtype, options->kind) : TN_OK;
    }
    tn_policy policy = use_policy ? tn_device_policy(options->device) : (tn_policy){0};
    switch (options->kind ? options->kind : kind) {
    case TN_KIND_INT:
        options->dtype = policy.int_dtype ? policy.int_dtype : TN_I32;
        break;
    case TN_KIND_BOOL:
        options->dtype = TN_BOOL;
        break;
    default:
        options->dtype = policy.float_dtype ? policy.float_dtype : TN_F32;
    }
    return TN_OK;
}
