/* The layers of this library, by their rows in op_layers. */
#ifndef LAYERS_H
#define LAYERS_H

#include "base/layer_table.h"
#include "ops/request.h"

/* trace is the innermost, so that its times leave out the work of the others. */
enum { LAYER_AUTODIFF, LAYER_VERIFY, LAYER_TRACE };

/* What each does around one op, which is in a frame. Each calls op_continue to run the op. */
tn_status autodiff_apply(op_request *request);
tn_status verify_apply(op_request *request);
tn_status trace_apply(op_request *request);

/* The same around a run of a program, or a group in it. Each calls program_continue. */
tn_status verify_apply_to_program(struct program_call *call);
tn_status trace_apply_to_program(struct program_call *call);

void trace_take_event(tn_backend *backend, const struct tn_trace_event *event);

#endif
