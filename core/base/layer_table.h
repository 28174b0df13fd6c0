/* A layer wraps every op on the devices that have it. The core knows the layers only through this
 * table, which layers/layers.c defines. A layer's number is its place there. */
#ifndef CORE_LAYER_TABLE_H
#define CORE_LAYER_TABLE_H

#include <tenon/status.h>

enum { MAX_LAYERS = 8, MAX_KEYS_OF_A_LAYER = 2 };

typedef enum layer_choice {
    /* Every device of a runtime has it if the key `layers` names it. */
    CHOSEN_BY_CONFIG,
    /* The devices that the layer's own public function, tn_device_NAME, gives have it. */
    CHOSEN_BY_TWIN
} layer_choice;

struct op_request;
struct program_call;
struct tn_trace_event;

typedef struct op_layer {
    const char *name;
    layer_choice chosen_by;
    bool has_default_file;                      /* it writes one even if its first key is unset */
    const char *path_keys[MAX_KEYS_OF_A_LAYER]; /* its keys in [tenon], each of which is a path */
    tn_status (*apply)(struct op_request *request);
    /* Optional. It wraps each run of a program, and each group in it. A program's other nodes come
     * to `apply` as ops. */
    tn_status (*apply_to_program)(struct program_call *call);
    /* Optional. It takes what a plugin gives to add_trace_event, with a name and an end, on any
     * thread.
     */
    void (*take_event)(tn_backend *backend, const struct tn_trace_event *event);
} op_layer;

/* The outermost first, and then rows of zeros. */
extern const op_layer op_layers[MAX_LAYERS + 1];

/* In a set of layers, such as a device's flags. */
static inline unsigned layer_bit(int32_t layer)
{
    return 1U << layer;
}

#endif
