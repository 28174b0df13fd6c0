/* Reading the messages of tensors. Their sizes are checked, and large data is left where it is. */
#ifndef ONNX_FILE_TENSOR_H
#define ONNX_FILE_TENSOR_H

#include "file/proto.h"
#include "file/wire.h"

proto_tensor read_tensor(decoder *in, span message);

/* It has a name, a type and dims, but no data. */
proto_tensor read_sparse_tensor(decoder *in, span message);

/* A key and its value, as in a tensor's external data and a model's metadata. */
tn_metadata read_pair(decoder *in, span message);

#endif
