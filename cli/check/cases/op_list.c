#include "check/cases/op_list.h"

#include "check/cases/long_cases.h"
#include "check/cases/op_cases.h"
#include "check/cases/placed_cases.h"
#include "check/forms/form_cases.h"
#include "check/forms/forms.h"

#include <stdio.h>
#include <string.h>

/* An op or one of its scalar forms, in one dtype and scheme. */
typedef struct subject {
    case_list *list;
    const tn_op_info *op;
    call_spec spec;
    char stem[CASE_NAME_SIZE]; /* of its cases' names */
    bool is_packed;
    /* One target of a cast, one dtype of a weight, and one scheme, stand for the others in the
     * cases that are not about values. */
    bool is_typical;
} subject;

static check_case case_of(const subject *s, const sample *row, case_fn run, uint32_t flags)
{
    check_case c = {.run = run, .op = s->op->op, .spec = s->spec, .flags = row->flags | flags};
    c.spec.sample = row;
    return c;
}

static bool suits(const subject *s, const sample *row)
{
    bool quantized = row->flags & SAMPLE_QUANTIZED;
    tn_dtype_set dtypes = (quantized ? TN_DTYPES_FLOAT : s->op->dtypes & TN_DTYPES_PLAIN) &
                          (row->dtypes ? row->dtypes : TN_DTYPES_PLAIN);
    return dtypes & TN_DTYPE_BIT(s->spec.dtype) &&
           quantized == (s->spec.scheme != TN_SCHEME_NONE) &&
           (!s->is_packed || row->flags & SAMPLE_PACKED) &&
           /* Inputs of two dtypes cannot be one tensor. */
           !(s->spec.to_dtype && takes_half_weights(s->op) && row->flags & SAMPLE_ALIASED);
}

static bool serves(const subject *s, const sample *row)
{
    return row->families >> s->op->family & 1 && suits(s, row) &&
           (s->op->side != TN_SIDE_NONE) == ((row->flags & SAMPLE_SCALAR) != 0) &&
           sample_serves(row, tn_op_name(s->op->op), s->op);
}

static void add_sample(const subject *s, const sample *row)
{
    check_case c = case_of(s, row, case_compare, 0);
    if (!(row->flags & SAMPLE_LAYOUTS) || (TN_DTYPE_BIT(s->spec.dtype) & TN_DTYPES_PACKED)) {
        case_list_add(s->list, c, "%s/%s", s->stem, row->name);
    } else {
        c.spec.layout = s->list->choice.quick ? LAYOUT_MIXED : LAYOUT_DENSE;
        for (; c.spec.layout < LAYOUT_COUNT; c.spec.layout++) {
            case_list_add(s->list, c, "%s/%s/%s", s->stem, row->name, layout_name(c.spec.layout));
        }
    }
    static const named_case modes[] = {
        {"queued", case_queued, 0},
        {"threads", case_threads, 0},
        {"leaks", case_leaks, 0},
        {"fenced", case_fenced, SAMPLE_LARGE | SAMPLE_NATIVE | SAMPLE_HOST_MEMORY},
        {"far-apart", case_far, SAMPLE_LARGE | SAMPLE_NATIVE | SAMPLE_HUGE},
        {NULL, NULL, 0},
    };
    for (const named_case *mode = modes; row->flags & SAMPLE_STRESS && s->is_typical && mode->name;
         mode++) {
        case_list_add(s->list, case_of(s, row, mode->run, mode->flags | SAMPLE_ONE_DTYPE), "%s/%s",
                      s->stem, mode->name);
    }
}

static bool form_serves(const subject *s, const form *f)
{
    bool has_f32 = !s->spec.to_dtype || s->op->op != TN_OP_CAST || s->spec.dtype == TN_F32 ||
                   s->spec.to_dtype == TN_F32;
    return f->row.families >> s->op->family & 1 && suits(s, &f->row) && has_f32 &&
           s->op->min_inputs <= CALL_MAX_INPUTS && !(s->op->side && s->spec.dtype == TN_BOOL) &&
           !(f->row.flags & SAMPLE_BINARY && s->op->max_inputs < 2) &&
           sample_has_required(&f->row, s->op);
}

/* A composition has no state, so the cases that look for stale state are for kernels alone. */
static void add_form(const subject *s, const form *f)
{
    enum { ONCE = SAMPLE_LARGE | SAMPLE_ONE_DTYPE, OF_KERNELS = ONCE | SAMPLE_NATIVE };
    static const named_case modes[] = {
        {"drawn", case_drawn, SAMPLE_LARGE}, {"drawn-large", case_drawn_large, ONCE},
        {"sizes", case_sizes, OF_KERNELS},   {"pairs", case_pairs, OF_KERNELS},
        {"reused", case_reused, OF_KERNELS}, {"repeats", case_repeats, OF_KERNELS},
        {"races", case_races, OF_KERNELS},   {NULL, NULL, 0},
    };
    bool has_data = s->op->family != TN_FAMILY_RANDOM && s->op->family != TN_FAMILY_RANDOM_FROM;
    bool writes = s->op->op == TN_OP_ASSIGN || s->op->op == TN_OP_INDEX_ASSIGN;
    for (const named_case *mode = modes; mode->name; mode++) {
        bool is_drawn = !(mode->flags & SAMPLE_NATIVE);
        bool needs_own_output = mode->run == case_reused || mode->run == case_races;
        if ((is_drawn || (s->is_typical && !f->only_drawn)) && !(writes && needs_own_output) &&
            (mode->run != case_reused || has_data)) {
            case_list_add(s->list, case_of(s, &f->row, mode->run, mode->flags), "%s/%s%s", s->stem,
                          f->row.name, mode->name);
        }
    }
}

static void add_subject(subject *s)
{
    const call_spec *spec = &s->spec;
    bool is_cast = s->op->op == TN_OP_CAST;
    const char *joint = spec->to_dtype ? (is_cast ? "/to-" : "/by-") : spec->scheme ? "/" : "";
    const char *last = spec->to_dtype ? tn_dtype_name(spec->to_dtype)
                       : spec->scheme ? tn_scheme_name(spec->scheme)
                                      : "";
    snprintf(s->stem, sizeof s->stem, "%s/%s%s%s", spec->name, tn_dtype_name(spec->dtype), joint,
             last);
    if (spec->bits) {
        size_t length = strlen(s->stem);
        snprintf(s->stem + length, sizeof s->stem - length, "-%d", spec->bits);
    }
    s->is_packed = (TN_DTYPE_BIT(spec->dtype) | TN_DTYPE_BIT(spec->to_dtype)) & TN_DTYPES_PACKED;
    s->is_typical = !s->is_packed &&
                    (!spec->to_dtype || spec->to_dtype == (is_cast ? TN_I32 : TN_I8)) &&
                    (!spec->scheme || spec->scheme == TN_SCHEME_Q8);

    const sample *const tables[] = {sample_table, model_samples};
    for (size_t i = 0; i < sizeof tables / sizeof(void *); i++) {
        for (const sample *row = tables[i]; row->name; row++) {
            if (serves(s, row)) {
                add_sample(s, row);
            }
        }
    }
    for (const form *f = form_table; f->row.name; f++) {
        if (form_serves(s, f)) {
            add_form(s, f);
        }
    }
    for (const long_sample *each = long_samples; each->row.name && s->is_typical; each++) {
        const sample *row = &each->row;
        if (serves(s, row)) {
            case_list_add(s->list,
                          case_of(s, row, row->shapes ? case_tiled : case_needle, SAMPLE_NATIVE),
                          "%s/%s", s->stem, row->name);
        }
    }
}

static bool has_quantized_samples(const tn_op_info *op)
{
    for (const sample *row = sample_table; row->name; row++) {
        if (row->flags & SAMPLE_QUANTIZED && row->families >> op->family & 1) {
            return true;
        }
    }
    return false;
}

/* The other widths of a scheme and 16-bit weights are each tried beside f32 alone. */
static void add_mixes(subject *s)
{
    call_spec *spec = &s->spec;
    spec->dtype = TN_F32;
    spec->to_dtype = TN_DTYPE_NONE;
    for (spec->scheme = 1; has_quantized_samples(s->op) && spec->scheme < TN_SCHEME_COUNT;
         spec->scheme++) {
        for (spec->bits = 2; scheme_has_widths(spec->scheme) && spec->bits <= 8; spec->bits++) {
            if (spec->bits != scheme_format_of(spec->scheme, 0, 0).bits) {
                add_subject(s);
            }
        }
    }
    spec->scheme = TN_SCHEME_NONE;
    spec->bits = 0;
    for (int i = 0; takes_half_weights(s->op) && i < 2; i++) {
        spec->to_dtype = i ? TN_BF16 : TN_F16;
        add_subject(s);
    }
}

/* Adds nothing if the op has no scalar form of that name. */
static void add_named(case_list *list, const char *prefix, const char *name, const char *suffix)
{
    tn_op_info op = {.size = sizeof op};
    subject s = {.list = list, .op = &op};
    call_spec *spec = &s.spec;
    snprintf(spec->name, sizeof spec->name, "%s%s%s", prefix, name, suffix);
    if (tn_op_describe(spec->name, &op) != TN_OK) {
        return;
    }
    tn_dtype_set targets = op.op == TN_OP_CAST ? TN_DTYPES_PLAIN : TN_DTYPE_BIT(TN_DTYPE_NONE);
    targets = op.dtypes == TN_DTYPES_INT8 ? TN_DTYPES_INT8 : targets;
    tn_scheme schemes = has_quantized_samples(&op) ? TN_SCHEME_COUNT : 1;
    for (spec->dtype = 1; spec->dtype < TN_DTYPE_COUNT; spec->dtype++) {
        for (spec->to_dtype = 0; spec->to_dtype < TN_DTYPE_COUNT; spec->to_dtype++) {
            for (spec->scheme = 0; targets & TN_DTYPE_BIT(spec->to_dtype) && spec->scheme < schemes;
                 spec->scheme++) {
                add_subject(&s);
            }
        }
    }
    add_mixes(&s);
}

void op_list_add_all(case_list *list)
{
    for (tn_op op = TN_OP_NONE + 1; op < TN_OP_COUNT; op++) {
        add_named(list, "", tn_op_name(op), "");
        /* Only an op of two inputs has scalar forms. An unknown name is slow, as the core looks for
         * one to suggest. */
        tn_op_info info = {.size = sizeof info};
        if (tn_op_describe(tn_op_name(op), &info) == TN_OK && info.min_inputs == 2) {
            add_named(list, "", tn_op_name(op), "_scalar");
            add_named(list, "scalar_", tn_op_name(op), "");
        }
    }
}
