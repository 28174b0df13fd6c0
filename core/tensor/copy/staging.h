/* Reading and writing any view with a plugin's upload and download alone, through a bounded amount
 * of host memory. `device` is a plain one. */
#ifndef CORE_STAGING_H
#define CORE_STAGING_H

#include <tenon/kernel.h>

/* The buffer of `in_memory` is an address, and it has the view's dims and dtype. */
tn_status staged_read(tn_device *device, const tn_operand *in_memory, const tn_operand *view);

/* Touches no byte outside the view. `in_memory` may be an immediate. */
tn_status staged_write(tn_device *device, const tn_operand *view, const tn_operand *in_memory);

/* Between two views of the device that do not overlap. */
tn_status staged_copy(tn_device *device, const tn_operand *to, const tn_operand *from);

#endif
