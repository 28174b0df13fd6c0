/* Dtypes and memory in DLPack's terms. */
#ifndef CORE_DLPACK_H
#define CORE_DLPACK_H

#include <tenon/dlpack.h>
#include <tenon/plugin.h>

/* With one lane. Its `bits` are 0 for a dtype that DLPack lacks. */
tn_dl_dtype dlpack_encode_dtype(tn_dtype dtype);

/* The dtype of one lane, or TN_DTYPE_NONE. */
tn_dtype dlpack_decode_dtype(tn_dl_dtype encoded);

/* Whether the device's buffer handles are addresses, to which an offset may be added. */
bool dlpack_has_addresses(const tn_device_desc *device);

#endif
