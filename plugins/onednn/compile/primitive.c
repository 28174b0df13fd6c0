#include "compile/primitive.h"
#include "threads.h"

#include <string.h>

static dnnl_status_t add_post_ops(dnnl_primitive_attr_t attributes, const step *wanted)
{
    dnnl_post_ops_t list = NULL;
    dnnl_status_t answer = dnnl_post_ops_create(&list);
    for (int32_t i = 0; i < wanted->post_op_count && answer == dnnl_success; i++) {
        const function *each = &wanted->post_ops[i];
        if (each->algorithm) {
            answer = dnnl_post_ops_append_eltwise(list, each->algorithm, each->alpha, each->beta);
        } else if (step_accumulates(wanted)) {
            answer = dnnl_post_ops_append_sum(list, 1, 0, dnnl_data_type_undef);
        } else {
            answer =
                dnnl_post_ops_append_binary(list, dnnl_binary_add, wanted->tensors[RESIDUAL].desc);
        }
    }
    answer = answer == dnnl_success ? dnnl_primitive_attr_set_post_ops(attributes, list) : answer;
    dnnl_post_ops_destroy(list);
    return answer;
}

/* The math mode is always set, since oneDNN would otherwise take it from the environment. A
 * scratchpad of the caller's is what lets several threads run one primitive. */
static bool set_attributes(builder *b, dnnl_primitive_attr_t attributes, const step *wanted)
{
    const bool is_product = wanted->kind == dnnl_convolution || wanted->kind == dnnl_matmul;
    const dnnl_fpmath_mode_t math = is_product && b->precision == TN_PRECISION_REDUCED
                                        ? dnnl_fpmath_mode_bf16
                                        : dnnl_fpmath_mode_strict;
    return builder_check(b, dnnl_primitive_attr_set_fpmath_mode(attributes, math)) &&
           builder_check(
               b, dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user)) &&
           (wanted->kind == dnnl_eltwise || builder_check(b, add_post_ops(attributes, wanted)));
}

static dnnl_status_t describe(dnnl_primitive_desc_t *choice, dnnl_engine_t engine, const step *s,
                              const_dnnl_primitive_attr_t attributes)
{
    const dnnl_prop_kind_t inference = dnnl_forward_inference;
    const_dnnl_memory_desc_t source = s->tensors[SOURCE].desc, second = s->tensors[SECOND].desc;
    const_dnnl_memory_desc_t bias = s->tensors[BIAS].desc, result = s->tensors[RESULT].desc;
    switch (s->kind) {
    case dnnl_reorder:
        return dnnl_reorder_primitive_desc_create(choice, source, engine, result, engine,
                                                  attributes);
    case dnnl_eltwise:
        return dnnl_eltwise_forward_primitive_desc_create(
            choice, engine, inference, s->post_ops->algorithm, source, result, s->post_ops->alpha,
            s->post_ops->beta, attributes);
    case dnnl_binary:
        return dnnl_binary_primitive_desc_create(choice, engine, s->algorithm, source, second,
                                                 result, attributes);
    case dnnl_matmul:
        return dnnl_matmul_primitive_desc_create(choice, engine, source, second, bias, result,
                                                 attributes);
    case dnnl_convolution:
        return dnnl_convolution_forward_primitive_desc_create(
            choice, engine, inference, dnnl_convolution_direct, source, second, bias, result,
            s->window.stride, s->window.gap, s->window.padding, s->window.padding, attributes);
    case dnnl_pooling:
        return dnnl_pooling_forward_primitive_desc_create(
            choice, engine, inference, s->algorithm, source, result, s->window.stride,
            s->window.kernel, s->window.gap, s->window.padding, s->window.padding, attributes);
    case dnnl_reduction:
        return dnnl_reduction_primitive_desc_create(choice, engine, s->algorithm, source, result, 0,
                                                    0, attributes);
    case dnnl_softmax:
        return dnnl_softmax_forward_primitive_desc_create(choice, engine, inference, s->algorithm,
                                                          source, result, 1, attributes);
    case dnnl_layer_normalization:
        return dnnl_layer_normalization_forward_primitive_desc_create(
            choice, engine, inference, source, result, NULL, s->lines.eps, s->lines.flags,
            attributes);
    default:
        return dnnl_unimplemented;
    }
}

dnnl_primitive_desc_t primitive_propose(builder *b, const step *wanted)
{
    dnnl_primitive_attr_t attributes = NULL;
    dnnl_primitive_desc_t choice = NULL;
    if (builder_check(b, dnnl_primitive_attr_create(&attributes)) &&
        set_attributes(b, attributes, wanted)) {
        threads_use(wanted->threads);
        const dnnl_status_t answer = describe(&choice, b->instance->engine, wanted, attributes);
        builder_check(b, answer == dnnl_out_of_memory ? answer : dnnl_success);
    }
    dnnl_primitive_attr_destroy(attributes);
    return choice ? builder_own(b, POSSESSION_PRIMITIVE_DESC, choice) : NULL;
}

static const char *implementation_of(const_dnnl_primitive_desc_t choice)
{
    const char *name = "";
    dnnl_primitive_desc_query(choice, dnnl_query_impl_info_str, 0, (void *)&name);
    return name;
}

bool primitive_is_quick(const_dnnl_primitive_desc_t choice)
{
    return choice && strncmp(implementation_of(choice), "ref", 3) != 0;
}

bool primitive_is_generated(const_dnnl_primitive_desc_t choice)
{
    return choice && strncmp(implementation_of(choice), "jit", 3) == 0;
}

const_dnnl_memory_desc_t primitive_layout(builder *b, const_dnnl_primitive_desc_t choice, role of)
{
    const dnnl_query_t what = of == SOURCE   ? dnnl_query_src_md
                              : of == SECOND ? dnnl_query_weights_md
                                             : dnnl_query_dst_md;
    return builder_check(b, choice ? dnnl_success : dnnl_unimplemented)
               ? dnnl_primitive_desc_query_md(choice, what, 0)
               : NULL;
}

static void make_room(size_t *room, size_t bytes)
{
    *room = aligned_size(bytes > *room ? bytes : *room);
}

static const_dnnl_memory_desc_t reserve_scratchpad(builder *b, const_dnnl_primitive_desc_t choice)
{
    const_dnnl_memory_desc_t desc =
        dnnl_primitive_desc_query_md(choice, dnnl_query_scratchpad_md, 0);
    make_room(&b->plan->scratchpad_bytes, dnnl_memory_desc_get_size(desc));
    return desc;
}

static bool needs_guard(const step *made)
{
    bool needs = made->strict_below > 0;
    for (int32_t i = 0; i < made->post_op_count; i++) {
        needs |= made->post_ops[i].strict_below > 0;
    }
    return needs;
}

void primitive_append(builder *b, step *made, const_dnnl_primitive_desc_t choice)
{
    threads_use(made->threads);
    if (!builder_check(b, choice ? dnnl_success : dnnl_unimplemented) ||
        !builder_check(b, dnnl_primitive_create(&made->primitive, choice)) ||
        !builder_own(b, POSSESSION_PRIMITIVE, made->primitive)) {
        return;
    }
    made->implementation = implementation_of(choice);
    made->scratchpad = reserve_scratchpad(b, choice);
    made->is_guarded = b->precision == TN_PRECISION_STRICT && needs_guard(made);
    b->plan->is_guarded |= made->is_guarded;
    if (made->is_guarded && made->bare) {
        reserve_scratchpad(b, made->bare);
        make_room(&b->plan->unfused_bytes,
                  step_accumulates(made) ? tensor_bytes(&made->tensors[RESULT]) : 0);
    }
    builder_append(b, made);
}
