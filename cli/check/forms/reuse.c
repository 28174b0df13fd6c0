/* A plugin that keeps something it derived from an input, such as a packed weight, must notice each
 * way in which that input can change while its buffer stays the same. */
#include "check/forms/form_cases.h"
#include "check/forms/variant.h"
#include "check/harness/attempt.h"

#include <string.h>

/* The operand that is to change, and other contents for it. */
typedef struct change {
    attempt *a;
    int32_t index;
    tn_tensor **view;
    const tn_tensor *next;
    const uint8_t *next_bytes;
    tn_options options; /* for a tensor of its device and dtype */
} change;

static tn_status by_upload(const change *c)
{
    return tn_assign_bytes(*c->view, c->next_bytes, tn_tensor_bytes(c->next));
}

/* A fingerprint of a few elements misses this, and so does a test of the upload's first byte. */
static tn_status by_partial_upload(const change *c)
{
    int64_t count = tn_tensor_count(c->next), start = count / 3 + 1, length = count / 64 + 1;
    tn_dtype dtype = tn_tensor_dtype(c->next);
    if (start + length > count) {
        return TN_DECLINED;
    }
    tn_tensor *part = tn_slice(tn_reshape(*c->view, TN_SHAPE(-1)), 0, start, start + length, 1);
    return tn_assign_bytes(part, c->next_bytes + tn_dtype_bytes(dtype, start),
                           tn_dtype_bytes(dtype, length));
}

static tn_status by_assign(const change *c)
{
    return tn_assign(*c->view, c->next);
}

/* This one cannot be done by the plugin's `copy`. */
static tn_status by_strided_assign(const change *c)
{
    return tn_assign(*c->view, tn_flip(c->next, TN_AXES(0)));
}

/* Writes the next contents with a kernel: into `to`, or into a new tensor if that is NULL. */
static tn_status compute(const change *c, tn_op op, const tn_tensor *neutral, tn_tensor **to)
{
    const tn_op_call call = {.size = sizeof call,
                             .op = op,
                             .inputs = (const tn_tensor *[]){c->next, neutral},
                             .input_count = 2};
    return *to ? tn_op_run_into(&call, to, 1) : tn_op_run(&call, to, 1);
}

static bool has_kernel(const change *c, tn_op op)
{
    return tn_device_route(c->a->pair->device, op, tn_tensor_dtype(c->next)) == TN_ROUTE_NATIVE;
}

static tn_status by_add(const change *c)
{
    return has_kernel(c, TN_OP_ADD) ? compute(c, TN_OP_ADD, tn_zeros_like(c->next), c->view)
                                    : TN_DECLINED;
}

static tn_status by_mul(const change *c)
{
    return has_kernel(c, TN_OP_MUL) ? compute(c, TN_OP_MUL, tn_ones_like(c->next), c->view)
                                    : TN_DECLINED;
}

static tn_status by_matmul(const change *c)
{
    int64_t width = tn_tensor_dim(c->next, -1);
    if (!has_kernel(c, TN_OP_MATMUL) || width > 256) {
        return TN_DECLINED;
    }
    tn_tensor *identity = tn_zeros(TN_SHAPE(width * width), &c->options);
    tn_status status = tn_assign(tn_slice(identity, 0, 0, INT64_MAX, width + 1),
                                 tn_ones(TN_SHAPE(1), &c->options));
    return status == TN_OK
               ? compute(c, TN_OP_MATMUL, tn_reshape(identity, TN_SHAPE(width, width)), c->view)
               : status;
}

/* The buffer goes to the cache, or back to the plugin, and is most likely the next one given out.
 */
static tn_status renew(const change *c, bool frees)
{
    tn_op op = has_kernel(c, TN_OP_ADD) ? TN_OP_ADD : TN_OP_MUL;
    const tn_tensor *neutral = op == TN_OP_ADD ? tn_zeros_like(c->next) : tn_ones_like(c->next);
    tn_status status = frees ? tn_device_trim(c->a->pair->device) : TN_OK;
    tn_release(c->a->on.quantized);
    tn_release(*c->view);
    c->a->on.quantized = *c->view = NULL;
    if (status == TN_OK && frees) {
        status = tn_device_trim(c->a->pair->device);
    }
    if (status == TN_OK && has_kernel(c, op)) {
        return compute(c, op, neutral, c->view);
    }
    *c->view = tn_empty(tn_tensor_shape(c->next), &c->options);
    return status == TN_OK ? by_upload(c) : status;
}

static tn_status by_recycling(const change *c)
{
    return renew(c, false);
}

static tn_status by_freeing(const change *c)
{
    return renew(c, true);
}

/* Two weights lie in one buffer. The second is aligned for a vector of four elements, and no more.
 */
static tn_status by_offset(const change *c)
{
    attempt *a = c->a;
    tn_shape shape = tn_tensor_shape(c->next);
    int64_t count = tn_tensor_count(c->next), second = (count + 63) / 64 * 64 + 4;
    tn_tensor *both = tn_empty(TN_SHAPE(second + count), &c->options);
    tn_tensor *later = tn_reshape(tn_slice(both, 0, second, INT64_MAX, 1), shape);
    *c->view = tn_reshape(tn_slice(both, 0, 0, count, 1), shape);
    tn_status status = tn_assign_bytes(later, c->next_bytes, tn_tensor_bytes(c->next));
    if (status == TN_OK) {
        status =
            tn_assign_bytes(*c->view, a->call.inputs[c->index].dense, tn_tensor_bytes(c->next));
    }
    status = status == TN_OK ? device_call_bind_quantized(&a->call, &a->on) : status;
    for (int i = 0; i < 2 && status == TN_OK; i++) {
        status = attempt_invoke(a);
    }
    *c->view = later;
    a->on.offsets[c->index] = second;
    return status;
}

static tn_status by_transposing(const change *c)
{
    tn_shape shape = tn_tensor_shape(*c->view);
    if (shape.rank < 2 || shape.dims[shape.rank - 1] != shape.dims[shape.rank - 2] ||
        c->a->call.quantized >= 0) {
        return TN_DECLINED;
    }
    *c->view = tn_transpose(*c->view, -1, -2);
    return *c->view ? TN_OK : tn_last_status();
}

/* Some ways change only a part of an operand, or its order, which indices may not allow. */
static const struct way {
    const char *words;
    tn_status (*apply)(const change *c);
    bool keeps_order;
    bool for_products; /* only an op with a product has much to gain from what it derives */
} ways[] = {
    {"an upload had overwritten", by_upload, true, false},
    {"an upload had overwritten a part of", by_partial_upload, false, true},
    {"a copy had overwritten", by_assign, true, false},
    {"a strided assign had overwritten", by_strided_assign, false, true},
    {"add had written to", by_add, true, false},
    {"mul had written to", by_mul, true, true},
    {"matmul had written to", by_matmul, false, true},
    {"a new tensor had taken the cached buffer of", by_recycling, true, false},
    {"a new tensor had replaced the freed buffer of", by_freeing, true, true},
    {"a view at another offset of one buffer had replaced", by_offset, true, false},
    {"its own transpose had replaced", by_transposing, false, false},
};

/* The reference gets whatever the operand holds now. */
static tn_status judge_changed(const change *c)
{
    attempt *a = c->a;
    tn_status status = device_call_bind_quantized(&a->call, &a->on);
    status = status == TN_OK ? attempt_invoke(a) : status;
    if (status == TN_OK) {
        status = tn_to_bytes(*c->view, a->call.inputs[c->index].dense, tn_tensor_bytes(*c->view));
    }
    return status == TN_OK ? attempt_judge(a) : status;
}

/* A plugin may pack a weight only when it sees it for the second time. */
static tn_status try_way(attempt *a, const attempt *other, int32_t index, const struct way *way)
{
    const call_input *next = &other->call.inputs[index];
    const change c = {a,
                      index,
                      &a->on.views[index],
                      other->on.views[index],
                      next->dense,
                      *TN_OPTIONS(.device = a->pair->device, .dtype = next->dtype)};
    tn_release(a->on.bases[index]);
    a->on.bases[index] = NULL;
    tn_status status = attempt_invoke(a);
    status = status == TN_OK ? attempt_invoke(a) : status;
    status = status == TN_OK ? way->apply(&c) : status;
    if (status == TN_ERR_UNSUPPORTED_OP && a->pair->forbids_fallback) {
        return TN_DECLINED;
    }
    if (status == TN_OK && (status = judge_changed(&c)) != TN_OK && status != TN_DECLINED) {
        const char *role =
            test_call_role(&a->call, index < a->call.input_count ? index : a->call.quantized);
        return tn_set_error(status, "after %s the input %.*s: %s", way->words,
                            (int)strcspn(role, " ?"), role, tn_last_error());
    }
    return status;
}

static bool can_change(const attempt *a, int32_t index, const struct way *way)
{
    const call_input *input = &a->call.inputs[index];
    bool is_data = input->dtype == a->call.spec->dtype ||
                   tn_dtype_kind(input->dtype) == TN_KIND_FLOAT || tn_dtype_bits(input->dtype) == 8;
    return tn_dtype_bits(input->dtype) >= 8 && input->place.shape.rank > 0 &&
           (is_data || way->keeps_order);
}

/* Each way starts from a copy of the same data on new tensors. */
static tn_status try_afresh(const attempt *original, const attempt *other, int32_t index,
                            const struct way *way)
{
    tn_scope *scope = tn_scope_begin();
    attempt a;
    tn_status status = attempt_copy(&a, original);
    status = status == TN_OK ? try_way(&a, other, index, way) : status;
    attempt_free(&a);
    tn_scope_end(scope);
    return status;
}

tn_status case_reused(const device_pair *pair, const check_case *c, rng *random)
{
    variant v;
    if (!((const form *)c->spec.sample)->work || !variant_at_base(&v, &c->spec, BASE_LARGE)) {
        variant_at_base(&v, &c->spec, BASE_ALIGNED);
    }
    attempt original, other = {0};
    tn_status status = attempt_prepare(&original, pair, &v.spec, random), verdict = TN_DECLINED;
    status = status == TN_OK ? attempt_prepare(&other, pair, &v.spec, random) : status;
    bool goes_on = status == TN_OK;
    for (int32_t index = 0; goes_on && index < original.call.operand_count; index++) {
        for (size_t i = 0; goes_on && i < sizeof ways / sizeof *ways; i++) {
            if (can_change(&original, index, &ways[i]) && (v.form->work || !ways[i].for_products)) {
                goes_on = attempts_go_on(&verdict, try_afresh(&original, &other, index, &ways[i]));
            }
        }
    }
    attempt_free(&original);
    attempt_free(&other);
    return status == TN_OK ? verdict : status;
}
