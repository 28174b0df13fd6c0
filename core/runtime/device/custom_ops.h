/* The custom ops of a backend. They are only ever added, so finding one takes no lock. */
#ifndef CORE_CUSTOM_OPS_H
#define CORE_CUSTOM_OPS_H

#include "base/layer_table.h"
#include "base/op_table.h"

#include <stdatomic.h>
#include <tenon/custom_op.h>

enum { MAX_ATTRIBUTES_TEXT = 256 };

typedef struct custom_op {
    struct custom_op *next;
    int32_t index;   /* how many came before it */
    bool is_plugins; /* the plugin added it, and not the program */
    tn_backend *backend;
    tn_custom_op spec;                      /* its attributes are never NULL */
    _Atomic(void *) layer_data[MAX_LAYERS]; /* what each layer keeps for it; given to free */
    op_attribute attributes[TN_MAX_CUSTOM_ATTRIBUTES];
    const op_attribute *attribute_list[TN_MAX_CUSTOM_ATTRIBUTES + 1]; /* the same, up to a NULL */
    char attribute_words[MAX_ATTRIBUTES_TEXT];                        /* which hold their names */
    char text[];
} custom_op;

/* `backend` is a plain one. A faulty description is TN_ERR_INVALID_ARGUMENT. */
tn_status custom_op_add(tn_backend *backend, const tn_custom_op *op, bool is_plugins);

/* NULL, and no error, if the backend has none of that name. */
custom_op *custom_op_find(tn_backend *backend, const char *name);

void custom_ops_free(tn_backend *backend);

#endif
