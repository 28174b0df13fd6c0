/* A model's constants: its weights, and all that follows from them alone. */
#ifndef ONNX_RUN_CONSTANTS_H
#define ONNX_RUN_CONSTANTS_H

#include "model/model.h"

/* Folds what it can on the host, and puts on the device whatever the remaining nodes read. */
tn_status load_constants(tn_onnx_model *model);

/* Also releases what the nodes have derived from them. */
void release_constants(tn_onnx_model *model);

#endif
