/* An op with an effect beyond its outputs, such as a collective. It is a custom op of the library's
 * own, which belongs to no backend and which nobody finds by name. Each call of one runs exactly
 * once, on its own device, and in the order in which such calls were made or recorded. */
#ifndef CORE_EFFECT_H
#define CORE_EFFECT_H

#include "ops/request.h"

typedef enum effect_state {
    EFFECT_AHEAD, /* nobody outside has seen the call yet */
    EFFECT_DONE,
    EFFECT_FAILED /* and there is nobody left to tell */
} effect_state;

/* What an eager call, or a node of a program, remembers. A request has it in its op_args. */
typedef struct effect_memo {
    effect_state state; /* in this run */
    bool is_recorded;
    bool is_settled; /* `perform` sets it if later runs of the node need fewer checks */
} effect_memo;

/* The owner of such ops. Each graph that has one of them holds a reference. */
typedef struct effect {
    refcounted base;

    /* Runs a request that has passed its shape rule and is not traced. It never declines. */
    tn_status (*perform)(op_request *request);

    /* For a call that is still ahead and will not be made, because of the last error, which it
     * keeps. */
    void (*withdraw)(const custom_op *op, const op_args *args, const effect_memo *memo);
} effect;

static inline bool op_has_effect(const custom_op *op)
{
    return op && op->effect;
}

#endif
