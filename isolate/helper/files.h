/* Tensors that the helper uses in place, from its own mapping of a file. */
#ifndef HELPER_FILES_H
#define HELPER_FILES_H

#include "isolate/helper/backend.h"

tn_status serve_map_file(task *asked, tn_device *device);
tn_status serve_leave_file(task *asked);

#endif
