/* ONNX Runtime's nodes and graphs, in the form that a model's file is read into. */
#ifndef ONNX_PROVIDER_NODES_H
#define ONNX_PROVIDER_NODES_H

#include "provider/values.h"

/* Each fills its own part of `graph`. Ports that are not `declared` have only names. */
tn_status translate_nodes(const graph_reader *reader, ort_nodes nodes, proto_graph *graph);
tn_status translate_ports(const graph_reader *reader, ort_values inputs, ort_values outputs,
                          bool declared, proto_graph *graph);
tn_status translate_initializers(const graph_reader *reader, ort_values values, proto_graph *graph);

/* A model of one graph, whose nodes each have their own opset. */
proto_model model_of(proto_graph graph);

#endif
