/* What a quantized tensor consists of. Its handle has the logical dims, and the values' storage. */
#ifndef CORE_QUANTIZED_H
#define CORE_QUANTIZED_H

#include "base/types/scheme.h"
#include "tensor/handle.h"

/* Both parts are on the plain device, with the quantized axis last. */
typedef struct quantized {
    refcounted base;
    tn_quantization format;
    tn_tensor *bytes;  /* u8 [..., bytes of a row] */
    tn_tensor *scales; /* [..., scales of a row], or those of a single block */
} quantized;

/* NULL for a tensor that is not quantized. */
static inline const quantized *quantized_of(const tn_tensor *tensor)
{
    return (const quantized *)tensor->quantized;
}

/* A quantized tensor on the storage of both parts, whose quantized axis has `length` elements. A
 * part may be a NULL. */
tn_tensor *quantized_join(tn_device *device, const tn_tensor *bytes, const tn_tensor *scales,
                          const tn_quantization *format, int64_t length);

/* One whose parts are unset, or phantoms. The format is complete. */
tn_tensor *quantized_new(tn_device *device, const tn_shape *shape, const tn_quantization *format,
                         bool phantom);

/* What a kernel that reads it is told. A single scale is repeated for each row, as one block. */
tn_attrs quantized_attrs(const tn_tensor *tensor);

/* TN_ERR_KIND_MISMATCH for a tensor that is not quantized. */
tn_status quantized_check(const tn_tensor *tensor);

#endif
