/* Calling ONNX Runtime, and turning its failures into Tenon's and back. */
#ifndef ONNX_PROVIDER_API_H
#define ONNX_PROVIDER_API_H

#include "ops/mapping.h"

#include <onnxruntime_c_api.h>

#define PROVIDER_NAME "TenonExecutionProvider"

/* The version that the provider asks for, and claims for its own structs. The headers may be newer,
 * but nothing that they added may be used. */
#define PROVIDER_API_VERSION 23

/* ASK(api, Node_GetName, node, &name) is a tn_status. */
#define ASK(api, function, ...) from_ort_status(api, (api)->function(__VA_ARGS__))

/* Consumes `status`, which is NULL for a success, and records a failure for this thread. */
tn_status from_ort_status(const OrtApi *api, OrtStatus *status);

/* NULL for TN_OK, and otherwise a new status with this thread's last message. */
OrtStatus *to_ort_status(const OrtApi *api, tn_status status);

#endif
