/* A model's inputs and outputs. */
#ifndef CLI_MODEL_PORTS_H
#define CLI_MODEL_PORTS_H

#include <tenon/onnx.h>

typedef struct model_ports {
    tn_onnx_port *inputs, *outputs;
    int32_t input_count, output_count;
} model_ports;

/* Gives false with Tenon's error. The lists must be freed either way. */
bool ports_list(tn_onnx_model *model, model_ports *ports);
void ports_free(model_ports *ports);

#endif
