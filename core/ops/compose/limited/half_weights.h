/* linear and attention with f32 inputs and 16-bit weights, where no kernel takes that mix. */
#ifndef CORE_HALF_WEIGHTS_H
#define CORE_HALF_WEIGHTS_H

#include "ops/request.h"

/* Runs the op again on f32 copies of its weights. */
tn_status half_weights_widen(op_request *request);

/* The same, with a large matrix widened a few rows at a time. TN_DECLINED if the device lacks the
 * cast or the op. */
tn_status half_weights_compose(op_request *request);

#endif
