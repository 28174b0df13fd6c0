/* Ops on a device that holds f32 as f16 or bf16. Everything below this step sees that dtype alone,
 * and the results show f32 again where the program expects it. */
#ifndef CORE_NARROWING_H
#define CORE_NARROWING_H

#include "ops/request.h"

static inline bool request_needs_narrowing(const op_request *request)
{
    return request->device->hardware->f32_as && !request->as_held;
}

/* Does `step` on the request in the dtypes that the device holds. Afterwards the request's results
 * and outputs have the dtypes that a program sees. Its inputs were checked. */
tn_status op_narrow(op_request *request, tn_status (*step)(op_request *request));

#endif
