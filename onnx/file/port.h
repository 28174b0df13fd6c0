/* Reading what a graph declares of an input or an output. */
#ifndef ONNX_FILE_PORT_H
#define ONNX_FILE_PORT_H

#include "file/proto.h"
#include "file/wire.h"

proto_port read_port(decoder *in, span message);

#endif
