/* Reading graphs and functions, with their nodes and attributes. */
#ifndef ONNX_FILE_GRAPH_H
#define ONNX_FILE_GRAPH_H

#include "file/proto.h"
#include "file/wire.h"

/* `depth` is how many graphs lie around it. */
proto_graph read_graph(decoder *in, span message, int depth);

proto_function read_function(decoder *in, span message);
proto_opset read_opset(decoder *in, span message);

#endif
