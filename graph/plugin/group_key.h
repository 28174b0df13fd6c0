/* The keys under which compiled groups are kept. No address is a part of one. */
#ifndef GRAPH_GROUP_KEY_H
#define GRAPH_GROUP_KEY_H

#include "graph/plugin/digest.h"
#include "runtime/device/device.h"

/* Of all that a plugin can see in a group, except the contents of its constants. */
digest group_structure_key(const tn_device *device, const tn_subgraph *group);

/* Of that, those contents, and all outside the group that its compiled code may depend on. It fails
 * only if a constant cannot be read. The plugin has the function `driver`, and if that cannot name
 * the driver, the result is TN_DECLINED. */
tn_status group_disk_key(tn_device *device, const tn_subgraph *group, digest *key);

#endif
