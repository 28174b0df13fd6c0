/* A plan while it is being made. The first failure sticks: from then on every function gives an
 * empty result and accepts one, so the code of an op need not check each call. */
#ifndef ONEDNN_BUILDER_H
#define ONEDNN_BUILDER_H

#include "plan.h"

/* Where one value of the group is, at the node that the builder has come to. */
typedef struct holding {
    region *row_major; /* NULL until something needs it so */
    tensor native;     /* all of it in a layout that a primitive chose, perhaps reshaped */
    bool is_made;
    int32_t reads_left;
    int32_t last_reader;
} holding;

typedef struct builder {
    tn_status status; /* TN_DECLINED if oneDNN lacks something */
    const onednn_instance *instance;
    tn_precision precision;
    const tn_subgraph *group;
    const tn_node *node;       /* the one that it has come to */
    dnnl_alg_kind_t algorithm; /* that ops/table.c has for that node */
    holding *holdings;         /* one for each value */
    bool *is_fused;            /* for each node: whether an earlier step has done its work */
    plan *plan;
    step **last_link;
} builder;

/* Notes what oneDNN answered, and says whether all is still well. */
bool builder_check(builder *b, dnnl_status_t answer);

/* Hands an object to the plan, and gives it back, or NULL after a failure. */
void *builder_own(builder *b, possession_kind kind, void *object);

/* Zeros that the plan owns. */
void *builder_allocate(builder *b, size_t bytes);

region *builder_region(builder *b, region_kind kind, size_t bytes);

/* A new tensor in the arena. */
tensor builder_temporary(builder *b, const_dnnl_memory_desc_t desc);

/* The threads for a step that takes about as long as copying this many elements. */
int32_t builder_threads(const builder *b, double elements);

/* Appends a copy of the step. */
void builder_append(builder *b, const step *made);

/* A view's dims and strides. Its offset is left out. */
const_dnnl_memory_desc_t desc_strided(builder *b, const tn_operand *view);

/* A view's dims, in row-major order. */
const_dnnl_memory_desc_t desc_dense(builder *b, const tn_operand *view);

/* A view's dims, in whatever layout the primitive likes. */
const_dnnl_memory_desc_t desc_any(builder *b, const tn_operand *view);

/* The dims and dtype of a desc, in row-major order. */
const_dnnl_memory_desc_t desc_row_major(builder *b, const_dnnl_memory_desc_t desc);

bool desc_has_shape(const_dnnl_memory_desc_t desc, const tn_operand *view);

#endif
