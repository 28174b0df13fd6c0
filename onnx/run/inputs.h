/* Checking what a caller gives to a run. */
#ifndef ONNX_RUN_INPUTS_H
#define ONNX_RUN_INPUTS_H

#include "model/model.h"

/* Puts each tensor into its place in `ordered`, which starts with a NULL for each of the model's
 * inputs. Only one with a default stays NULL. */
tn_status order_inputs(const tn_onnx_model *model, const tn_named_tensor *given, int32_t count,
                       const tn_tensor **ordered);

#endif
