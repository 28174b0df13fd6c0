/* Tensors of indices, which come in any int dtype and reach a kernel as i64. They are input 1 of
 * the ops that have OP_INDEXES. Each function is for a request in a frame. */
#ifndef CORE_INDICES_H
#define CORE_INDICES_H

#include "ops/request.h"

/* The indices as i64 in host memory, which the caller frees, or NULL. One that is out of range for
 * an axis of `size` elements is TN_ERR_INDEX, unless it is `ignored`, which may be no scalar.
 * With a `size` of ANY_SIZE none is out of range. */
enum { ANY_SIZE = -1 };
int64_t *indices_read(const tn_tensor *indices, int64_t size, tn_scalar ignored);

/* indices_read for the request's own indices, and the axis that they index; or for its
 * length, positions or seed. */
int64_t *indices_read_input(const op_request *request);

/* The same for an op that has an axis, with each negative index counted from its start. */
int64_t *indices_read_places(const op_request *request);

/* For a call that runs no kernel: TN_ERR_INDEX if an index is out of range. */
tn_status indices_check_range(const op_request *request);

/* Runs take by copying slices. The second gives TN_DECLINED if they are so many that it would be
 * slow. */
tn_status take_by_slices(op_request *request);
tn_status take_by_copies(op_request *request);

#endif
