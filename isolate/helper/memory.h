/* The requests about a device's memory. A buffer's token is its storage, which is never cached
 * here, since the program's core does that. */
#ifndef HELPER_MEMORY_H
#define HELPER_MEMORY_H

#include "isolate/helper/backend.h"

tn_status serve_allocate(task *asked, tn_device *device);
tn_status serve_free(task *asked, tn_device *device);
tn_status serve_forget(task *asked, tn_device *device);
tn_status serve_transfer(task *asked, tn_device *device);
tn_status serve_copy(task *asked, tn_device *device);
tn_status serve_sync(task *asked, tn_device *device);
tn_status serve_trim(task *asked, tn_device *device);
tn_status serve_limits(task *asked, tn_device *device);
tn_status serve_stats(task *asked, tn_device *device);

#endif
