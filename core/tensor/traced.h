/* A traced tensor is a phantom whose storage stands for a value of a graph. Views of it are made as
 * any others are. For everything else the core calls the graph, which it knows only as a recorder.
 */
#ifndef CORE_TRACED_H
#define CORE_TRACED_H

#include "tensor/handle.h"

struct op_request;

/* Each function that makes a handle gives NULL on failure. */
typedef struct recorder {
    refcounted base; /* each traced storage holds a reference */

    /* Records a request that has a traced input and has passed its shape rule. */
    tn_status (*record)(struct recorder *self, struct op_request *request);

    /* A traced handle on the same device for any tensor: an alias, or else a constant. */
    tn_tensor *(*lift)(struct recorder *self, const tn_tensor *tensor);

    /* A writable row-major copy. */
    tn_tensor *(*copy)(struct recorder *self, const tn_tensor *tensor);

    /* A writable tensor with this value in every element, or with TN_NO_SCALAR unset ones. */
    tn_tensor *(*local)(struct recorder *self, tn_device *device, tn_dtype dtype,
                        const tn_shape *shape, tn_scalar value);
} recorder;

/* NULL unless the tensor is traced. */
static inline recorder *recorder_of(const tn_tensor *tensor)
{
    return tensor->phantom ? tensor->storage->recorder : NULL;
}

#endif
