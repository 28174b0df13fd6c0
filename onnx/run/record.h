/* Making a program of a model, for one set of inputs. `inputs` has a tensor for each of the model's
 * inputs, or NULL where its default stands. */
#ifndef ONNX_RUN_RECORD_H
#define ONNX_RUN_RECORD_H

#include "run/interpret.h"

/* The key of a run, whose words the caller frees. */
tn_status make_key(const tn_onnx_model *model, const tn_tensor *const *inputs, origin_set steering,
                   program_key *key);

/* A new entry, or NULL if compiling fails or the loops pass their bound. It has no program if the
 * model cannot be recorded, and also if a node fails: the eager run then says why. */
kept_program *record_model(tn_onnx_model *model, const tn_tensor *const *inputs,
                           const tn_onnx_run_options *options);

/* Runs an entry's program. `run_number` is NULL unless the model has random ops. */
tn_status replay(const tn_onnx_model *model, const kept_program *entry,
                 const tn_tensor *const *inputs, const tn_tensor *run_number, tn_tensor **outputs);

#endif
