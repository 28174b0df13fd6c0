/* Reading and writing any view with a plugin's upload and download alone, through a bounded amount
 * of host memory. `device` is a plain one. */
#ifndef CORE_STAGING_H
#define CORE_STAGING_H

#include <tenon/kernel.h>

/* The buffer of `host` is an address, and it has the view's dims and dtype. */
tn_status staged_read(tn_device *device, const tn_operand *host, const tn_operand *view);

/* Touches no byte outside the view. `host` may be an immediate. */
tn_status staged_write(tn_device *device, const tn_operand *view, const tn_operand *host);

/* Between two views of the device that do not overlap. */
tn_status staged_copy(tn_device *device, const tn_operand *to, const tn_operand *from);

#endif
