/* Which kernels a device has. */
#ifndef CORE_ROUTE_H
#define CORE_ROUTE_H

#include "ops/request.h"

static inline bool device_has_kernel(const tn_device *device, tn_op op, tn_dtype dtype)
{
    return device->hardware->kernels.first[op][dtype] != NULL;
}

/* The highest level that one of the op's kernels for the dtype needs. */
static inline tn_precision device_kernel_precision(const tn_device *device, tn_op op,
                                                   tn_dtype dtype)
{
    tn_precision level = TN_PRECISION_STRICT;
    for (const kernel *each = device->hardware->kernels.first[op][dtype]; each; each = each->next) {
        if (each->dtypes & TN_DTYPE_BIT(dtype)) {
            level = precision_looser(level, each->precision);
        }
    }
    return level;
}

static inline bool device_has_pair(const tn_device *device, tn_op op, tn_dtype from, tn_dtype to)
{
    return kernel_match(device->hardware->kernels.first[op][from], from, to) != NULL;
}

static inline bool device_has_cast(const tn_device *device, tn_dtype from, tn_dtype to)
{
    return device_has_pair(device, TN_OP_CAST, from, to);
}

#endif
