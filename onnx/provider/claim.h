/* Telling ONNX Runtime which nodes of a graph Tenon takes. */
#ifndef ONNX_PROVIDER_CLAIM_H
#define ONNX_PROVIDER_CLAIM_H

#include "provider/provider.h"

tn_status claim_partitions(const provider *self, const OrtGraph *graph,
                           OrtEpGraphSupportInfo *claims);

#endif
