/* An open model. Only its programs and counters change after it has opened. */
#ifndef ONNX_MODEL_MODEL_H
#define ONNX_MODEL_MODEL_H

#include "base/list.h"
#include "file/read.h"
#include "model/linked.h"
#include "model/survey.h"
#include "run/programs.h"

struct tn_onnx_model {
    model_source source;
    arena memory; /* of all that is linked */
    linked_graph main;
    const proto_port **input_ports; /* one for each of main.inputs */
    list values;                    /* of linked_value */
    survey survey;
    uint64_t weight_bytes;
    bool has_random_ops;

    tn_onnx_options options;
    tn_device *device;       /* NULL if the model is only described */
    tn_device *host;         /* where shapes are computed; may be `device` */
    tn_tensor *anchor;       /* keeps the devices' runtime alive */
    struct value *constants; /* one for each value, and nothing for one that varies */
    uint64_t entropy;
    program_cache programs;
    _Atomic uint64_t steering; /* the inputs whose values are part of a program's key */
    _Atomic uint64_t runs_begun, programs_compiled, program_runs, eager_runs;
};

static inline linked_value *model_value(const tn_onnx_model *model, int32_t id)
{
    return (linked_value *)model->values.items + id;
}

#endif
