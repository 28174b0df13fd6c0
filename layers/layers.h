/* The layers of this library, by their rows in op_layers. */
#ifndef LAYERS_H
#define LAYERS_H

#include "ops/layer.h"

/* trace is the innermost, so that its times leave out the work of the others. */
enum { LAYER_AUTODIFF, LAYER_VERIFY, LAYER_TRACE };

/* What each does around one op. */
tn_status autodiff_apply(op_request *request);
tn_status verify_apply(op_request *request);
tn_status trace_apply(op_request *request);

#endif
