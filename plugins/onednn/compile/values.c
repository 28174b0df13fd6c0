#include "compile/values.h"
#include "compile/primitive.h"
#include "layout.h"
#include "run/loops.h"

#include <string.h>

static const tn_value *value_of(const builder *b, const tn_view *view)
{
    return view->value == TN_NO_VALUE ? NULL : b->group->values[view->value];
}

void values_open(builder *b)
{
    const tn_subgraph *group = b->group;
    for (int32_t i = 0; i < group->input_count + group->output_count; i++) {
        const tn_value *value = group->values[i];
        const bool is_input = i < group->input_count;
        region *home =
            builder_region(b, is_input ? REGION_INPUT : REGION_OUTPUT, layout_bytes(value->layout));
        if (!home) {
            return;
        }
        home->place = (size_t)(is_input ? i : i - group->input_count);
        if (value->role == TN_VALUE_CONSTANT && value->layout->dtype == TN_F32) {
            home->constant = tn_operand_data(value->layout);
        }
        b->holdings[i].row_major = home;
        b->holdings[i].is_made = is_input;
    }
    for (int32_t i = 0; i < group->node_count; i++) {
        const tn_node *node = group->nodes[i];
        for (int32_t j = 0; j < node->input_count; j++) {
            if (node->inputs[j] && value_of(b, node->inputs[j])) {
                b->holdings[node->inputs[j]->value].reads_left++;
                b->holdings[node->inputs[j]->value].last_reader = i;
            }
        }
    }
}

static step reorder_step(const builder *b, tensor to, tensor from)
{
    return (step){.name = "reorder",
                  .kind = dnnl_reorder,
                  .growth = GROWTH_COPY,
                  .threads = builder_threads(b, (double)tensor_bytes(&to) / sizeof(float)),
                  .tensors = {[SOURCE] = from, [RESULT] = to}};
}

static tensor reorder(builder *b, tensor to, tensor from)
{
    step made = reorder_step(b, to, from);
    primitive_append(b, &made, primitive_propose(b, &made));
    return to;
}

static tensor tensor_at(region *home, const tn_operand *view, const_dnnl_memory_desc_t desc)
{
    return (tensor){home, (size_t)view->offset * (size_t)(view->bits / 8), desc};
}

/* oneDNN takes strides that are positive, and that nest. */
static bool has_nested_strides(const tn_operand *view)
{
    for (int32_t i = 0; i < view->rank; i++) {
        for (int32_t j = 0; j < view->rank; j++) {
            const bool is_outer = i != j && view->strides[i] >= view->strides[j];
            if (view->strides[i] < 1 ||
                (is_outer && view->strides[i] < view->strides[j] * view->dims[j])) {
                return false;
            }
        }
    }
    return view->rank <= DNNL_MAX_NDIMS;
}

/* A copy into a part of a region leaves what the rest of it held. */
static growth growth_of_copy(const region *to, const tn_operand *view)
{
    return to && to->bytes == layout_bytes(view) ? GROWTH_COPY : GROWTH_UNKNOWN;
}

static void copy_in_loop(builder *b, region *to, const tn_operand *to_view, region *from,
                         const tn_operand *from_view)
{
    const step made = {.name = "copy",
                       .implementation = "a plain loop",
                       .tensors = {[SOURCE] = {.region = from}, [RESULT] = {.region = to}},
                       .threads = 1,
                       .copy = {*from_view, *to_view},
                       .growth = growth_of_copy(to, to_view),
                       .loop = loop_copy};
    builder_append(b, &made);
}

void values_copy(builder *b, region *to, tn_operand to_view, region *from, tn_operand from_view)
{
    layout_merge(&to_view, &from_view);
    /* Only a reorder that oneDNN generates for f32 does no arithmetic, which would change a NaN. */
    if (to_view.dtype == TN_F32 && has_nested_strides(&to_view) && has_nested_strides(&from_view)) {
        step made = reorder_step(b, tensor_at(to, &to_view, desc_strided(b, &to_view)),
                                 tensor_at(from, &from_view, desc_strided(b, &from_view)));
        made.growth = growth_of_copy(to, &to_view);
        dnnl_primitive_desc_t choice = primitive_propose(b, &made);
        if (primitive_is_generated(choice)) {
            primitive_append(b, &made, choice);
            return;
        }
    }
    copy_in_loop(b, to, &to_view, from, &from_view);
}

static void make_row_major(builder *b, holding *held, size_t bytes)
{
    const tensor native = held->native;
    const_dnnl_memory_desc_t desc = native.region ? desc_row_major(b, native.desc) : NULL;
    if (!held->row_major) {
        const bool is_so = desc && dnnl_memory_desc_equal(desc, native.desc);
        held->row_major = is_so ? native.region : builder_region(b, REGION_ARENA, bytes);
    }
    if (native.region && native.region != held->row_major) {
        reorder(b, (tensor){held->row_major, 0, desc}, native);
    }
}

region *values_row_major(builder *b, const tn_view *view)
{
    const tn_value *value = value_of(b, view);
    if (!value) {
        region *scalar = builder_region(b, REGION_SCALAR, (size_t)view->layout->bits / 8);
        if (scalar) {
            memcpy(&scalar->scalar, view->layout->immediate, scalar->bytes);
            scalar->constant = view->layout->dtype == TN_F32 ? (float *)&scalar->scalar : NULL;
        }
        return scalar;
    }
    holding *held = &b->holdings[view->value];
    if (!held->row_major) {
        make_row_major(b, held, layout_bytes(value->layout));
    }
    return held->row_major;
}

static tensor whole_native(const builder *b, const tn_view *view)
{
    return value_of(b, view) && view->whole ? b->holdings[view->value].native : (tensor){0};
}

tensor values_native(const builder *b, const tn_view *view)
{
    const tensor native = whole_native(b, view);
    return desc_has_shape(native.desc, view->layout) ? native : (tensor){0};
}

static tensor dense_part(builder *b, const tn_view *view, const tn_operand *part,
                         const_dnnl_memory_desc_t desc)
{
    region *home = values_row_major(b, view);
    if (layout_is_dense(part)) {
        return tensor_at(home, part, desc);
    }
    const tensor copy = builder_temporary(b, desc);
    values_copy(b, copy.region, layout_dense(part, part->rank, part->dims), home, *part);
    return copy;
}

tensor values_dense(builder *b, const tn_view *view, const tn_operand *part,
                    const tn_operand *shape)
{
    return dense_part(b, view, part, desc_dense(b, shape));
}

/* A network starts by putting the few channels of each pixel side by side. oneDNN's reorder is so
 * slow at this that a loop on one thread is quicker, unless there are many threads. */
static bool interleave_colours(builder *b, tensor to, tensor from, const tn_operand *image)
{
    enum { FEW = 4 };
    if (image->rank != 4 || image->dims[1] > FEW || b->instance->threads > FEW) {
        return false;
    }
    tn_operand planes = layout_dense(image, 4, image->dims), pixels = planes;
    pixels.strides[1] = 1;
    pixels.strides[2] *= image->dims[1];
    pixels.strides[3] *= image->dims[1];
    if (!dnnl_memory_desc_equal(to.desc, desc_strided(b, &pixels)) ||
        !dnnl_memory_desc_equal(from.desc, desc_strided(b, &planes))) {
        return false;
    }
    planes.offset = (int64_t)from.offset / (image->bits / 8);
    layout_merge(&pixels, &planes);
    copy_in_loop(b, to.region, &pixels, from.region, &planes);
    return true;
}

static bool same_shape(builder *b, const_dnnl_memory_desc_t desc, const_dnnl_memory_desc_t plain)
{
    return desc && dnnl_memory_desc_equal(desc_row_major(b, desc), plain);
}

tensor values_as(builder *b, const tn_view *view, const_dnnl_memory_desc_t desc)
{
    tensor from = whole_native(b, view);
    const_dnnl_memory_desc_t plain = desc_row_major(b, desc);
    if (!same_shape(b, from.desc, plain)) {
        from = dense_part(b, view, view->layout, plain);
    }
    if (b->status != TN_OK || dnnl_memory_desc_equal(from.desc, desc)) {
        return from;
    }
    const tensor converted = builder_temporary(b, desc);
    if (!interleave_colours(b, converted, from, view->layout)) {
        reorder(b, converted, from);
    }
    /* The next reader is likely to want this layout too. */
    const tn_value *value = value_of(b, view);
    if (value && view->whole && !value->in_place) {
        b->holdings[view->value].native = converted;
    }
    return converted;
}

bool values_may_be_packed(const builder *b, const tn_view *view)
{
    const tn_value *value = value_of(b, view);
    return value && (value->role == TN_VALUE_CONSTANT || b->group->is_eager);
}

tensor values_packed(builder *b, const tn_view *view, const tn_operand *part,
                     const_dnnl_memory_desc_t desc)
{
    const tn_operand turned = layout_transpose(part);
    if (!values_may_be_packed(b, view) || !(layout_is_dense(part) || layout_is_dense(&turned))) {
        return values_as(b, view, desc);
    }
    const tensor from =
        tensor_at(values_row_major(b, view), part,
                  layout_is_dense(part) ? desc_dense(b, part) : desc_strided(b, part));
    if (b->status != TN_OK || dnnl_memory_desc_equal(from.desc, desc)) {
        return from;
    }
    const tensor to = {builder_region(b, REGION_PACKED, dnnl_memory_desc_get_size(desc)), 0, desc};
    step made = reorder_step(b, to, from);
    made.name = "pack";
    made.copy.from = *part;
    builder_check(b, dnnl_memory_desc_get_blob(NULL, &made.key_bytes, desc));
    uint8_t *key = builder_allocate(b, made.key_bytes);
    if (key && builder_check(b, dnnl_memory_desc_get_blob(key, &made.key_bytes, desc))) {
        made.key = key;
        primitive_append(b, &made, primitive_propose(b, &made));
    }
    return to;
}

tensor values_result(builder *b, const tn_view *output, const_dnnl_memory_desc_t desc)
{
    region *home = b->holdings[output->value].row_major;
    return home && dnnl_memory_desc_equal(desc, desc_row_major(b, desc))
               ? (tensor){home, 0, desc}
               : builder_temporary(b, desc);
}

void values_publish(builder *b, const tn_view *output, tensor written)
{
    const tn_value *value = b->group->values[output->value];
    holding *held = &b->holdings[output->value];
    held->native = written;
    held->is_made = true;
    if (held->row_major || value->in_place) {
        make_row_major(b, held, layout_bytes(value->layout));
    }
    if (value->in_place) { /* a later write would leave a second copy stale */
        held->native = (tensor){0};
    }
}
