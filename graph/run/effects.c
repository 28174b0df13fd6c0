#include "graph/run/effects.h"

tn_status effects_begin(tn_program *program)
{
    if (atomic_exchange(&program->is_running, true)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "the program has collectives, and another thread is running it; run it on one "
                    "thread at a time");
    }
    const node_list *effects = &program->graph->effects;
    for (int32_t i = 0; i < effects->count; i++) {
        effects->items[i]->args->effect.memo->state = EFFECT_AHEAD;
    }
    return TN_OK;
}

tn_status effects_end(tn_program *program, tn_status status)
{
    const node_list *effects = &program->graph->effects;
    for (int32_t i = 0; i < effects->count && status != TN_OK; i++) {
        const graph_node *node = effects->items[i];
        if (node->args->effect.memo->state == EFFECT_AHEAD) {
            node->custom->effect->withdraw(node->custom, node->args, node->args->effect.memo);
        }
        if (node->args->effect.memo->state != EFFECT_DONE) {
            break;
        }
    }
    atomic_store(&program->is_running, false);
    return status;
}
