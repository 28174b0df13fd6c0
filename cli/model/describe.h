/* What `tenon inspect` shows of an ONNX model. */
#ifndef CLI_MODEL_DESCRIBE_H
#define CLI_MODEL_DESCRIBE_H

#include <tenon/onnx.h>

/* Returns the exit status. */
int describe_model(tn_onnx_model *model, bool as_json);

#endif
