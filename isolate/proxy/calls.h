/* Calls of kernels, custom ops and groups: writing one, and deciding whether it must wait. */
#ifndef ISOLATE_CALLS_H
#define ISOLATE_CALLS_H

#include "isolate/proxy/remote.h"
#include "isolate/wire/operands.h"

/* The function of every kernel, custom op and group. Its data is a callee. */
tn_status remote_call(const tn_call *call);

/* The shape rule of every custom op. */
tn_status remote_infer(const tn_call *call, tn_output_type *const *outputs);

/* Tells whether an operand is one of those that move. It is asked about each in turn. */
typedef bool (*moving_test)(void *context, const tn_operand *operand);

/* `is_moving` may be NULL. */
void put_call(writer *to, const callee *whom, const kernel_call *frame, moving_test is_moving,
              void *context);

/* Sends the request for the steps from `first` to `end`, and waits. */
tn_status await_outcome(remote_device *on, int32_t first, int32_t end, outcome *seen);

/* Whether calls that succeeded so may be posted from now on. */
bool outcome_is_safe(const remote_device *on, const outcome *seen);

/* The helper cannot take back what the core caches here. So if a call lacked scratch, this empties
 * that cache, and gives whether the call may be made again. The caller does not have the lock. */
bool make_room_for_scratch(remote_device *on, const callee *whom, const outcome *seen);

#endif
