#include "model/ports.h"
#include "frame/output.h"

#include <stdlib.h>

typedef tn_status port_getter(const tn_onnx_model *model, int32_t index, tn_onnx_port *port);

static bool get_each(const tn_onnx_model *model, port_getter *get, int32_t count,
                     tn_onnx_port **ports)
{
    *ports = must(calloc((size_t)count + 1, sizeof **ports));
    for (int32_t i = 0; i < count; i++) {
        (*ports)[i].size = sizeof **ports;
        if (get(model, i, &(*ports)[i]) != TN_OK) {
            return false;
        }
    }
    return true;
}

bool ports_list(tn_onnx_model *model, model_ports *ports)
{
    tn_onnx_info info = {.size = sizeof info};
    bool described = tn_onnx_describe(model, &info) == TN_OK;
    *ports = (model_ports){.input_count = info.input_count, .output_count = info.output_count};
    return described && get_each(model, tn_onnx_input_at, info.input_count, &ports->inputs) &&
           get_each(model, tn_onnx_output_at, info.output_count, &ports->outputs);
}

void ports_free(model_ports *ports)
{
    free(ports->inputs);
    free(ports->outputs);
}
