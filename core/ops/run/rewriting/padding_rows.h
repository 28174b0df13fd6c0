/* cross_entropy with padding, on a device whose kernel or composition counts every row. */
#ifndef CORE_PADDING_ROWS_H
#define CORE_PADDING_ROWS_H

#include "ops/request.h"

/* For a request in a frame. It finds the padding on the host, and runs the op on the other rows
 * without `ignore_index`. TN_DECLINED if the call has none, or if the device could not run that. */
tn_status loss_without_padding_rows(op_request *request);

/* False if there is no ignored class, or if classes of this dtype cannot hold it. */
bool loss_may_have_padding(tn_scalar ignored, tn_dtype classes);

#endif
