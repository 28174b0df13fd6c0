/* Whether Tenon can run one of ONNX Runtime's nodes. */
#ifndef ONNX_PROVIDER_SUPPORT_H
#define ONNX_PROVIDER_SUPPORT_H

#include "provider/provider.h"

/* TN_OK if no other provider has the node, Tenon has its op and its attributes, and the device
 * holds its values; and if the same is true throughout its subgraphs. Otherwise the message says
 * what stands in the way. */
tn_status check_node(const provider *self, const OrtNode *node);

#endif
