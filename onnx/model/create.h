/* Making a model from its description, wherever that came from. */
#ifndef ONNX_MODEL_CREATE_H
#define ONNX_MODEL_CREATE_H

#include "file/read.h"

#include <tenon/onnx.h>

/* Takes the source over, also when it fails. Without a device the model is only described, as by
 * tn_onnx_inspect. `options` may be NULL. */
tn_onnx_model *model_create(model_source *source, tn_device *device,
                            const tn_onnx_options *options);

#endif
