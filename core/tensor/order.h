/* The order between streams, for whoever reads or writes the elements of a program's tensors.
 * Inside an op or a run of a program, that is done already. */
#ifndef CORE_ORDER_H
#define CORE_ORDER_H

#include "tensor/handle.h"

/* For work that is finished when its call returns: has the tensor's stream wait for the others. */
tn_status tensor_await_read(const tn_tensor *tensor);
tn_status tensor_await_write(const tn_tensor *tensor);

/* The same for handing the memory to a program, which may then queue its own work on that stream.
 */
tn_status tensor_await_outside_use(const tn_tensor *tensor);

/* For when such a program, which could write, has given the memory back. A failure is kept for the
 * device's next use. */
void tensor_note_outside_write(const tn_tensor *tensor);

/* For work that is queued, all on one stream. `list` is called before and after `work`, and calls
 * order_tensor for each tensor that the work uses. */
typedef struct ordering ordering;
void order_tensor(ordering *self, const tn_tensor *tensor, bool writes);
tn_status run_in_order(void (*list)(ordering *self, void *context),
                       tn_status (*work)(void *context), void *context);

/* The same for work on one tensor: the caller has awaited it, and now says that it is queued. */
void tensor_note_use(const tn_tensor *tensor, bool writes);

/* A dense copy of a plain tensor with values, for its device or a twin of that. */
tn_tensor *tensor_copy_in_order(tn_device *device, const tn_tensor *tensor);

#endif
