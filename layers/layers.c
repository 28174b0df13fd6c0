#include "layers.h"

const op_layer op_layers[MAX_LAYERS + 1] = {
    [LAYER_AUTODIFF] = {.name = "autodiff", .chosen_by = CHOSEN_BY_TWIN, .apply = autodiff_apply},
    [LAYER_VERIFY] = {.name = "verify",
                      .chosen_by = CHOSEN_BY_CONFIG,
                      .path_keys = {"verify_folder"},
                      .apply = verify_apply,
                      .apply_to_program = verify_apply_to_program},
    [LAYER_TRACE] = {.name = "trace",
                     .chosen_by = CHOSEN_BY_CONFIG,
                     .has_default_file = true,
                     .path_keys = {"trace_file"},
                     .apply = trace_apply,
                     .apply_to_program = trace_apply_to_program,
                     .take_event = trace_take_event},
};
