#include "tensor/exchange/dlpack.h"
#include "base/types/dtype.h"

enum { CODE_INT = 0, CODE_UINT = 1, CODE_FLOAT = 2 };

static uint8_t code_of(tn_dtype dtype)
{
    static const uint8_t own_codes[TN_DTYPE_COUNT] = {
        [TN_BF16] = 4,    [TN_BOOL] = 6,    [TN_F8E4M3] = 10, [TN_F8E5M2] = 12,
        [TN_F8E8M0] = 14, [TN_F6E2M3] = 15, [TN_F6E3M2] = 16, [TN_F4E2M1] = 17};
    if (own_codes[dtype]) {
        return own_codes[dtype];
    }
    if (dtype_table[dtype].kind == TN_KIND_FLOAT) {
        return CODE_FLOAT;
    }
    return dtype_table[dtype].is_signed ? CODE_INT : CODE_UINT;
}

tn_dl_dtype dlpack_encode_dtype(tn_dtype dtype)
{
    if (!dtype_is_plain(dtype)) {
        return (tn_dl_dtype){0};
    }
    return (tn_dl_dtype){code_of(dtype), (uint8_t)dtype_table[dtype].bits, 1};
}

tn_dtype dlpack_decode_dtype(tn_dl_dtype encoded)
{
    for (tn_dtype dtype = TN_DTYPE_NONE; dtype < TN_DTYPE_COUNT; dtype++) {
        if (dtype_is_plain(dtype) && code_of(dtype) == encoded.code &&
            dtype_table[dtype].bits == encoded.bits) {
            return dtype;
        }
    }
    return TN_DTYPE_NONE;
}

bool dlpack_has_addresses(const tn_device_desc *device)
{
    /* A plugin of 1.0 cannot say so, but DLPack defines `data` as an address for these types. */
    static const int32_t types[] = {1, 2, 3, 10, 11, 13, 14};
    bool found = device->host_memory || device->device_addresses;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        found |= device->dlpack_type == types[i];
    }
    return found;
}
