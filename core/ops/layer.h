/* What core/ops offers to a layer. */
#ifndef CORE_LAYER_H
#define CORE_LAYER_H

#include "base/layer_table.h"
#include "ops/request.h"

/* From a layer: runs the rest of the layers, and then the op. */
tn_status op_continue(op_request *request);

#endif
