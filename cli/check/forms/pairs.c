/* A plugin that keeps a plan, a descriptor or compiled code for a call needs a key with everything
 * that those depend on. Whatever a key lacks, one of these pairs differs in that alone. */
#include "check/forms/form_cases.h"
#include "check/forms/variant.h"
#include "check/harness/attempt.h"

#include <stdio.h>
#include <string.h>

typedef struct pairing {
    const device_pair *pair;
    rng *random;
    variant base;
    attempt first; /* of the base, whose inputs stay on the device */
    tn_status status;
} pairing;

static bool is_same_call(const variant *a, const variant *b)
{
    return strcmp(a->shapes, b->shapes) == 0 && strcmp(a->attributes, b->attributes) == 0 &&
           a->row.block == b->row.block && a->row.flags == b->row.flags && a->op.op == b->op.op &&
           a->spec.dtype == b->spec.dtype && a->spec.to_dtype == b->spec.to_dtype &&
           a->spec.scheme == b->spec.scheme && a->spec.bits == b->spec.bits &&
           a->spec.layout == b->spec.layout;
}

/* Both calls are queued before either is read, since the arguments of the second must not reach the
 * first. The second is then made again under guards, for a workspace that was sized for the first.
 */
static tn_status run_pair(pairing *p, attempt *second)
{
    tn_status status = attempt_invoke(&p->first);
    status = status == TN_OK ? attempt_invoke(second) : status;
    status = status == TN_OK ? attempt_judge_again(second) : status;
    status = status == TN_OK ? attempt_judge_again(&p->first) : status;
    if (status == TN_OK && (status = tn_device_set_guards(p->pair->device, true)) == TN_OK) {
        status = attempt_invoke(second);
        tn_status restored = tn_device_set_guards(p->pair->device, false);
        status = status == TN_OK ? restored : status;
    }
    return status == TN_OK ? attempt_judge_again(second) : status;
}

static void try_other(pairing *p, variant *other)
{
    if (p->status != TN_OK || !variant_render(other) || is_same_call(&p->base, other)) {
        return;
    }
    tn_scope *scope = tn_scope_begin();
    attempt second;
    tn_status status = attempt_prepare(&second, p->pair, &other->spec, p->random);
    status = status == TN_OK ? run_pair(p, &second) : status;
    p->status = status == TN_DECLINED ? TN_OK : status;
    attempt_free(&second);
    device_call_release_outputs(&p->first.on);
    tn_scope_end(scope);
}

static void try_number(pairing *p, int knob, int64_t number)
{
    variant other = p->base;
    variant_set_number(&other, knob, number);
    try_other(p, &other);
}

/* A step that keeps a size as aligned as it was. */
static int64_t step_of(int64_t size)
{
    return size % 32 == 0 ? 32 : size % 16 == 0 ? 16 : 1;
}

/* A size also trades places with the next one, which a key that adds or multiplies them would not
 * notice. */
static void vary_size(pairing *p, int knob)
{
    int64_t size = variant_number(&p->base, knob), step = step_of(size);
    try_number(p, knob, size + step);
    if (size > step) {
        try_number(p, knob, size - step);
    }
    for (int next = knob + 1; next < KNOB_COUNT; next++) {
        if (variant_is_size(&p->base, next)) {
            variant other = p->base;
            other.values[knob] = p->base.values[next];
            other.values[next] = p->base.values[knob];
            try_other(p, &other);
            return;
        }
    }
}

static void vary_knobs(pairing *p)
{
    for (int knob = 0; knob < KNOB_COUNT; knob++) {
        if (variant_is_size(&p->base, knob)) {
            vary_size(p, knob);
            continue;
        }
        knob_value previous = {""};
        for (const char *choices = variant_choices(&p->base, knob); choices;) {
            variant other = p->base;
            choices = variant_set(&other, knob, choices);
            if (strcmp(previous.text, other.values[knob].text) != 0) {
                previous = other.values[knob];
                try_other(p, &other);
            }
        }
    }
}

/* A plan that was made for a call with an input may serve one without it, but not the reverse. So
 * on shapes that are new, the call without it comes first. */
static void add_optional_input(pairing *p, int32_t input)
{
    variant v = p->base;
    int knob = 0;
    while (!variant_is_size(&v, knob)) {
        knob++;
    }
    int64_t size = variant_number(&v, knob);
    variant_set_number(&v, knob, size + (2 + input) * step_of(size));
    for (int given = 0; given < 2 && p->status == TN_OK; given++) {
        v.absent = given ? 0 : 1U << input;
        tn_status status = variant_render(&v) ? attempt_whole(p->pair, &v.spec, p->random) : TN_OK;
        p->status = status == TN_DECLINED ? TN_OK : status;
    }
}

static void vary_inputs(pairing *p)
{
    for (int32_t input = 0; input < p->first.call.input_count; input++) {
        variant other = p->base;
        other.absent = variant_optional_inputs(&other) & 1U << input;
        if (other.absent) {
            try_other(p, &other);
            add_optional_input(p, input);
        }
        for (layout kind = LAYOUT_OFFSET; kind < LAYOUT_MIXED; kind++) {
            other = p->base;
            other.spec.layout = kind;
            other.spec.dense_inputs = ~(1U << input);
            try_other(p, &other);
        }
    }
    if (strstr(p->base.op.inputs, "mask")) {
        variant other = p->base;
        other.row.flags ^= SAMPLE_BOOL_MASK;
        try_other(p, &other);
    }
}

static bool is_native(const pairing *p, tn_op op, tn_dtype dtype)
{
    return tn_device_route(p->pair->device, op, dtype) == TN_ROUTE_NATIVE;
}

static void vary_dtypes(pairing *p)
{
    const tn_dtype dtypes[] = {TN_F32, TN_F64, TN_F16, TN_BF16, TN_I32, TN_U32, TN_I8, TN_U8};
    const call_spec *spec = &p->base.spec;
    for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
        tn_dtype dtype = dtypes[i];
        bool is_float = tn_dtype_kind(dtype) == TN_KIND_FLOAT;
        bool is_stored = tn_device_dtype_usage(p->pair->device, dtype) & TN_USAGE_STORAGE;
        bool is_offered =
            is_stored && (spec->scheme ? is_float : is_native(p, p->base.op.op, dtype));
        variant other = p->base;
        other.spec.dtype = is_offered ? dtype : spec->dtype;
        try_other(p, &other);
        other = p->base;
        other.spec.to_dtype = spec->to_dtype && is_offered ? dtype : spec->to_dtype;
        try_other(p, &other);
    }
    if (spec->scheme) {
        variant other = p->base;
        other.spec.scheme = spec->scheme == TN_SCHEME_Q8 ? TN_SCHEME_Q4 : TN_SCHEME_Q8;
        try_other(p, &other);
    }
}

/* One function often serves the ops of a family, with one cache. */
static void vary_op(pairing *p)
{
    const tn_op_info *own = &p->base.op;
    const char *name = tn_op_name(own->op + 1);
    variant other = p->base;
    if (name && !own->side && !other.spec.scheme && tn_op_describe(name, &other.op) == TN_OK &&
        other.op.family == own->family && is_native(p, other.op.op, other.spec.dtype)) {
        snprintf(other.spec.name, sizeof other.spec.name, "%s", name);
        try_other(p, &other);
    }
}

static void vary_all(pairing *p, form_base base)
{
    tn_scope *scope = tn_scope_begin();
    p->status = attempt_start(&p->first, p->pair, &p->base.spec, p->random);
    p->status = p->status == TN_OK ? attempt_judge_again(&p->first) : p->status;
    if (p->status == TN_OK) {
        vary_knobs(p);
    }
    /* An op without a product has no plan that only aligned sizes get. */
    if (p->status == TN_OK &&
        (base == BASE_SMALL || (base == BASE_ALIGNED && p->base.form->work))) {
        vary_inputs(p);
        vary_dtypes(p);
        vary_op(p);
    }
    attempt_free(&p->first);
    tn_scope_end(scope);
}

tn_status case_pairs(const device_pair *pair, const check_case *c, rng *random)
{
    const form_base bases[] = {BASE_SMALL, BASE_ALIGNED, BASE_COARSE};
    tn_status verdict = TN_DECLINED;
    for (size_t i = 0; i < sizeof bases / sizeof *bases; i++) {
        pairing p = {.pair = pair, .random = random};
        if (variant_at_base(&p.base, &c->spec, bases[i])) {
            vary_all(&p, bases[i]);
            if (!attempts_go_on(&verdict, p.status)) {
                break;
            }
        }
    }
    return verdict;
}
