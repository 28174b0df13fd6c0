/* Resolving a model's names. */
#ifndef ONNX_MODEL_LINK_H
#define ONNX_MODEL_LINK_H

#include "model/model.h"

/* Fills the model's main graph, its values and its survey from its source. What is malformed fails,
 * and what Tenon lacks is only noted. */
tn_status link_model(tn_onnx_model *model);

#endif
