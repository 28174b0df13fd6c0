/* The custom ops of a backend, and those that a program defines for a whole runtime. They are only
 * ever added, so finding one takes no lock. */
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
    tn_runtime *runtime;
    tn_backend *backend;                    /* NULL if tn_define_op added it */
    struct formula *formula;                /* of its own composition, or NULL */
    struct effect *effect;                  /* NULL unless it is an op of ops/effect.h */
    tn_custom_op spec;                      /* its attributes are never NULL */
    _Atomic(void *) layer_data[MAX_LAYERS]; /* what each layer keeps for it; given to free */
    op_attribute attributes[TN_MAX_CUSTOM_ATTRIBUTES];
    const op_attribute *attribute_list[TN_MAX_CUSTOM_ATTRIBUTES + 1]; /* the same, up to a NULL */
    char attribute_words[MAX_ATTRIBUTES_TEXT];                        /* which hold their names */
    char text[];
} custom_op;

typedef _Atomic(custom_op *) custom_op_list; /* the newest first */

/* `backend` is a plain one. A faulty description is TN_ERR_INVALID_ARGUMENT. */
tn_status custom_op_add(tn_backend *backend, const tn_custom_op *op, bool is_plugins);

/* NULL, and no error, if the backend or the list has none of that name. */
custom_op *custom_op_find(tn_backend *backend, const char *name);
const custom_op *custom_op_find_from(const custom_op *first, const char *name);

/* Whether a call of one is a call of the other too, though their defaults may differ. */
bool custom_ops_are_alike(const custom_op *a, const custom_op *b);

/* Its own composition, or else the one that the program gave its name; or NULL. */
const struct formula *custom_op_formula(const custom_op *op);

/* Whether the op is the device's backend's own, and is meant for the dtype at the device's
 * precision. The second also needs a kernel, and the third that the plugin's graphs may take it. */
bool custom_op_suits(const custom_op *op, const tn_device *device, tn_dtype dtype);
bool custom_op_has_kernel(const custom_op *op, const tn_device *device, tn_dtype dtype);
bool custom_op_is_offered(const custom_op *op, const tn_device *device, tn_dtype dtype);

/* For a backend whose instance is gone. Its ops keep only their compositions. */
void custom_ops_drop_kernels(tn_backend *backend);

void custom_ops_free(custom_op_list *list);

/* The floor core/ops defines this. It reads the op's composition, which may call the ops from
 * `earlier` on. The result is for free(), or NULL with an error. */
struct formula *formula_parse(const custom_op *op, const custom_op *earlier);

#endif
