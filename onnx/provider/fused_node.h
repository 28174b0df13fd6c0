/* One partition, as the model that ONNX Runtime runs in its place. */
#ifndef ONNX_PROVIDER_FUSED_NODE_H
#define ONNX_PROVIDER_FUSED_NODE_H

#include "provider/api.h"

/* `graph` has the partition's nodes, and `node` the order of its inputs and outputs. The result
 * keeps nothing of either. */
tn_status fused_node_create(const OrtApi *api, const OrtGraph *graph, const OrtNode *node,
                            tn_device *device, OrtNodeComputeInfo **result);

void fused_node_release(OrtNodeComputeInfo *info);

#endif
