/* Layers wrap every op on the devices that have their detour bit. The core knows them only through
 * this list, which layers/ defines. */
#ifndef CORE_LAYER_H
#define CORE_LAYER_H

#include "ops/request.h"

typedef struct op_layer {
    unsigned detour;
    tn_status (*apply)(op_request *request);
} op_layer;

/* The outermost first, up to one whose `apply` is NULL. */
extern const op_layer op_layers[];

/* From a layer: runs the rest of the layers, and then the op. */
tn_status op_continue(op_request *request);

#endif
