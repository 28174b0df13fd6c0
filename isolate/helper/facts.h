/* What the helper tells of its backend and its devices. isolate/proxy/replies.c reads it. */
#ifndef HELPER_FACTS_H
#define HELPER_FACTS_H

#include "isolate/internals.h"
#include "isolate/wire/words.h"

/* After the backend has loaded, or has failed to. */
void put_backend_facts(writer *to, const tn_backend *backend, const custom_op *const *ops,
                       size_t op_count);

/* All of device_facts but the kernels. */
void put_device_facts(writer *to, const tn_device *device);
void put_kernel(writer *to, const tn_kernel *listed);

#endif
