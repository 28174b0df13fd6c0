/* Calls of kernels, custom ops and groups, in the helper. */
#ifndef HELPER_CALLS_H
#define HELPER_CALLS_H

#include "isolate/helper/backend.h"
#include "isolate/wire/operands.h"

/* It is one block from malloc, and points into itself. */
typedef struct held_call {
    kernel_call frame;
    call_origin origin;
    callee_kind kind;
    int32_t number; /* of a kernel; else -1 */
    const callable *whom;
    void *owner;             /* for whoever gives it its scratch */
    held_operand operands[]; /* the inputs, and then the outputs */
} held_call;

static inline int32_t held_operand_count(const held_call *call)
{
    return call->frame.call.input_count + call->frame.call.output_count;
}

/* Reads the call that follows its callee's kind. NULL for want of memory. */
held_call *get_call(reader *from, callee_kind kind, tn_device *device);

/* Counts the writes that the call makes, which drops what was attached to those buffers. */
void held_call_count_writes(const held_call *call);

/* Runs the calls from `first` to `end`, up to one that fails, and puts the outcome in the reply. A
 * kernel that declines ends them too if the request is awaited; if not, its op runs another way. */
tn_status run_calls(task *asked, held_call *const *calls, int32_t first, int32_t end);

tn_status serve_call(task *asked, tn_device *device);
tn_status serve_infer(task *asked);

#endif
