/* What a front end needs to know in order to keep programs. */
#include "graph/ir/graph.h"
#include "tensor/overlap.h"
#include "tensor/quantized.h"
#include "tensor/version.h"

#include <tenon/front_end.h>

void tn_graph_end(tn_graph *graph)
{
    if (graph) {
        graph_end(graph, "ended");
    }
}

static bool contents_known(const tn_tensor *tensor)
{
    const quantized *parts = quantized_of(tensor);
    return parts ? contents_known(parts->bytes) && contents_known(parts->scales)
                 : storage_contents_known(tensor->storage);
}

uint64_t tn_tensor_version(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) && contents_known(tensor) ? tensor_version(tensor) + 1
                                                                    : 0;
}

bool tn_tensors_may_overlap(const tn_tensor *a, const tn_tensor *b)
{
    if (!tensor_given(a, __func__) || !tensor_given(b, __func__)) {
        return false;
    }
    bool comparable = a->device->hardware == b->device->hardware ||
                      (device_has_host_memory(a->device) && device_has_host_memory(b->device));
    return comparable && tensors_may_overlap(a, b);
}
