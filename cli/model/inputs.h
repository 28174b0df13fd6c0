/* From the `-i` flags of `tenon run` to a model's inputs. */
#ifndef CLI_MODEL_INPUTS_H
#define CLI_MODEL_INPUTS_H

#include "frame/command.h"
#include "model/ports.h"

/* Fills `inputs`, which has room for all of the model's, with those that are given. Their handles
 * are left to the caller's scope. Returns the exit status, after reporting any failure. */
int read_inputs(const arguments *given, const model_ports *ports, tn_device *device,
                tn_named_tensor *inputs, int32_t *count);

#endif
