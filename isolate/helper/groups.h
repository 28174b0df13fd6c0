/* The requests about groups. The core does here what it does for any plugin, with the cache on
 * disk too. A group's token is its callable. */
#ifndef HELPER_GROUPS_H
#define HELPER_GROUPS_H

#include "isolate/helper/backend.h"

tn_status serve_claim(task *asked, tn_device *device);
tn_status serve_compile(task *asked, tn_device *device);
tn_status serve_drop_group(task *asked, tn_device *device);

#endif
