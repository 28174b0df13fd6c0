#include "layers.h"

const op_layer op_layers[MAX_LAYERS + 1] = {
    [LAYER_AUTODIFF] = {"autodiff", CHOSEN_BY_TWIN, {NULL}, autodiff_apply, NULL, NULL, false},
    [LAYER_VERIFY] = {"verify",
                      CHOSEN_BY_CONFIG,
                      {"verify_folder"},
                      verify_apply,
                      verify_apply_to_program,
                      NULL,
                      false},
    [LAYER_TRACE] = {"trace",
                     CHOSEN_BY_CONFIG,
                     {"trace_file"},
                     trace_apply,
                     trace_apply_to_program,
                     trace_take_event,
                     true},
};
