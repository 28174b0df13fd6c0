/* What each layer does around one op. */
#ifndef LAYERS_H
#define LAYERS_H

#include "ops/layer.h"

tn_status autodiff_apply(op_request *request);
tn_status verify_apply(op_request *request);
tn_status trace_apply(op_request *request);

#endif
