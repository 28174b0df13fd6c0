#include "compile/builder.h"
#include "layout.h"

#include <stdlib.h>
#include <string.h>

/* Waking OpenMP's team costs more than it gains below this. */
#define SHARED_ELEMENTS 65536.0

bool builder_check(builder *b, dnnl_status_t answer)
{
    if (b->status == TN_OK && answer != dnnl_success) {
        const bool lacks = answer == dnnl_unimplemented || answer == dnnl_invalid_arguments;
        b->status = lacks ? TN_DECLINED : onednn_status(answer, "compile a group");
    }
    return b->status == TN_OK;
}

void *builder_own(builder *b, possession_kind kind, void *object)
{
    const bool is_owned = object && plan_own(b->plan, kind, object);
    return builder_check(b, is_owned ? dnnl_success : dnnl_out_of_memory) && is_owned ? object
                                                                                      : NULL;
}

void *builder_allocate(builder *b, size_t bytes)
{
    return builder_own(b, POSSESSION_BLOCK, calloc(1, bytes));
}

region *builder_region(builder *b, region_kind kind, size_t bytes)
{
    region *made = builder_allocate(b, sizeof *made);
    if (made) {
        *made = (region){.next = b->plan->regions,
                         .kind = kind,
                         .number = b->plan->region_count++,
                         .bytes = bytes};
        b->plan->regions = made;
    }
    return made;
}

tensor builder_temporary(builder *b, const_dnnl_memory_desc_t desc)
{
    return (tensor){builder_region(b, REGION_ARENA, dnnl_memory_desc_get_size(desc)), 0, desc};
}

int32_t builder_threads(const builder *b, double elements)
{
    return elements < SHARED_ELEMENTS ? 1 : b->instance->threads;
}

void builder_append(builder *b, const step *made)
{
    step *kept = builder_allocate(b, sizeof *kept);
    if (kept) {
        *kept = *made;
        kept->name = kept->name ? kept->name : b->node->name;
        *b->last_link = kept;
        b->last_link = &kept->next;
    }
}

static dnnl_data_type_t data_type(tn_dtype dtype)
{
    static const dnnl_data_type_t types[TN_DTYPE_COUNT] = {
        [TN_F32] = dnnl_f32, [TN_F16] = dnnl_f16, [TN_BF16] = dnnl_bf16, [TN_I32] = dnnl_s32,
        [TN_I8] = dnnl_s8,   [TN_U8] = dnnl_u8,   [TN_BOOL] = dnnl_u8};
    return types[dtype];
}

static const_dnnl_memory_desc_t own_desc(builder *b, dnnl_status_t answer, dnnl_memory_desc_t *desc)
{
    builder_check(b, answer);
    return builder_own(b, POSSESSION_MEMORY_DESC, *desc);
}

const_dnnl_memory_desc_t desc_strided(builder *b, const tn_operand *view)
{
    dnnl_memory_desc_t desc = NULL;
    return own_desc(b,
                    dnnl_memory_desc_create_with_strides(&desc, view->rank, view->dims,
                                                         data_type(view->dtype), view->strides),
                    &desc);
}

const_dnnl_memory_desc_t desc_dense(builder *b, const tn_operand *view)
{
    const tn_operand dense = layout_dense(view, view->rank, view->dims);
    return desc_strided(b, &dense);
}

const_dnnl_memory_desc_t desc_any(builder *b, const tn_operand *view)
{
    dnnl_memory_desc_t desc = NULL;
    return own_desc(b,
                    dnnl_memory_desc_create_with_tag(&desc, view->rank, view->dims,
                                                     data_type(view->dtype), dnnl_format_tag_any),
                    &desc);
}

static bool query_shape(const_dnnl_memory_desc_t desc, int *rank, const dnnl_dims_t **dims)
{
    return dnnl_memory_desc_query(desc, dnnl_query_ndims_s32, rank) == dnnl_success &&
           dnnl_memory_desc_query(desc, dnnl_query_dims, (void *)dims) == dnnl_success;
}

const_dnnl_memory_desc_t desc_row_major(builder *b, const_dnnl_memory_desc_t desc)
{
    int rank = 0;
    const dnnl_dims_t *dims = NULL;
    dnnl_data_type_t type = dnnl_data_type_undef;
    dnnl_memory_desc_t made = NULL;
    if (!query_shape(desc, &rank, &dims) ||
        !builder_check(b, dnnl_memory_desc_query(desc, dnnl_query_data_type, &type))) {
        return NULL;
    }
    return own_desc(b, dnnl_memory_desc_create_with_strides(&made, rank, *dims, type, NULL), &made);
}

bool desc_has_shape(const_dnnl_memory_desc_t desc, const tn_operand *view)
{
    int rank = 0;
    const dnnl_dims_t *dims = NULL;
    return desc && query_shape(desc, &rank, &dims) && rank == view->rank &&
           memcmp(*dims, view->dims, (size_t)rank * sizeof(int64_t)) == 0;
}
