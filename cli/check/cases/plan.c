#include "check/cases/plan.h"

#include "check/filter.h"
#include "frame/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct planner {
    plan *plan;
    const char *filter;
    bool quick;
} planner;

TN_PRINTF(3) static void add(planner *to, check_case c, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(c.name, sizeof c.name, format, values);
    va_end(values);
    plan *p = to->plan;
    if (c.run && !filter_selects(to->filter, c.name)) {
        return;
    }
    if (p->count == p->capacity) {
        p->capacity = p->capacity ? 2 * p->capacity : 256;
        p->cases = must(realloc(p->cases, (size_t)p->capacity * sizeof *p->cases));
    }
    p->cases[p->count++] = c;
}

static void add_recipe(planner *to, tn_op op, call_spec spec)
{
    const recipe *row = spec.recipe;
    bool packed = (TN_DTYPE_BIT(spec.dtype) | TN_DTYPE_BIT(spec.to_dtype)) & TN_DTYPES_PACKED;
    if ((packed && !(row->flags & RECIPE_PACKED)) || (to->quick && (row->flags & RECIPE_LARGE))) {
        return;
    }
    char stem[CASE_NAME_SIZE];
    const char *variant = spec.to_dtype ? tn_dtype_name(spec.to_dtype)
                          : spec.scheme ? tn_scheme_name(spec.scheme)
                                        : "";
    snprintf(stem, sizeof stem, "%s/%s%s%s", spec.name, tn_dtype_name(spec.dtype),
             spec.to_dtype ? "/to-"
             : spec.scheme ? "/"
                           : "",
             variant);

    check_case c = {.run = case_compare, .op = op, .spec = spec};
    c.one_dtype = row->flags & RECIPE_ONE_DTYPE;
    if (!(row->flags & RECIPE_LAYOUTS) || (TN_DTYPE_BIT(spec.dtype) & TN_DTYPES_PACKED)) {
        add(to, c, "%s/%s", stem, row->name);
    } else {
        c.spec.layout = to->quick ? LAYOUT_MIXED : LAYOUT_DENSE;
        for (; c.spec.layout < LAYOUT_COUNT; c.spec.layout++) {
            add(to, c, "%s/%s/%s", stem, row->name, layout_name(c.spec.layout));
        }
    }

    bool typical =
        !packed && (!spec.to_dtype || spec.to_dtype == TN_I32) && spec.scheme <= TN_SCHEME_Q8;
    if ((row->flags & RECIPE_STRESS) && typical) {
        const named_case modes[] = {
            {"queued", case_queued}, {"threads", case_threads}, {"leaks", case_leaks}};
        c.spec.layout = LAYOUT_DENSE;
        c.one_dtype = true;
        for (size_t i = 0; i < sizeof modes / sizeof modes[0]; i++) {
            c.run = modes[i].run;
            add(to, c, "%s/%s", stem, modes[i].name);
        }
    }
}

static void add_recipes(planner *to, const tn_op_info *op, call_spec spec, bool scalar_form)
{
    for (spec.recipe = recipe_table; spec.recipe->name; spec.recipe++) {
        const recipe *row = spec.recipe;
        bool quantized = row->flags & RECIPE_QUANTIZED;
        tn_dtype_set dtypes = (quantized ? TN_DTYPES_FLOAT : op->dtypes & TN_DTYPES_PLAIN) &
                              (row->dtypes ? row->dtypes : TN_DTYPES_PLAIN);
        if (!(dtypes & TN_DTYPE_BIT(spec.dtype)) || !recipe_serves(row, op) ||
            scalar_form != ((row->flags & RECIPE_SCALAR) != 0)) {
            continue;
        }
        tn_scheme last = quantized ? TN_SCHEME_COUNT - 1 : TN_SCHEME_NONE;
        for (spec.scheme = quantized; spec.scheme <= last; spec.scheme++) {
            add_recipe(to, op->op, spec);
        }
    }
}

/* Adds nothing if the op has no form of that name. */
static void add_form(planner *to, const char *prefix, const char *name, const char *suffix)
{
    call_spec spec = {0};
    snprintf(spec.name, sizeof spec.name, "%s%s%s", prefix, name, suffix);
    tn_op_info op = {.size = sizeof op};
    if (tn_op_describe(spec.name, &op) != TN_OK) {
        return;
    }
    tn_dtype_set targets = op.op == TN_OP_CAST ? TN_DTYPES_PLAIN : TN_DTYPE_BIT(TN_DTYPE_NONE);
    for (spec.dtype = 0; spec.dtype < TN_DTYPE_COUNT; spec.dtype++) {
        for (spec.to_dtype = 0; spec.to_dtype < TN_DTYPE_COUNT; spec.to_dtype++) {
            if (targets & TN_DTYPE_BIT(spec.to_dtype)) {
                add_recipes(to, &op, spec, *prefix || *suffix);
            }
        }
    }
}

void plan_make(plan *p, const char *filter, bool quick)
{
    *p = (plan){0};
    planner to = {.plan = p, .filter = filter, .quick = quick};
    add(&to, (check_case){0}, "device/open");
    for (const named_case *row = memory_cases; row->name; row++) {
        add(&to, (check_case){.run = row->run}, "%s", row->name);
    }
    for (tn_op op = TN_OP_NONE + 1; op < TN_OP_COUNT; op++) {
        add_form(&to, "", tn_op_name(op), "");
        add_form(&to, "", tn_op_name(op), "_scalar");
        add_form(&to, "scalar_", tn_op_name(op), "");
    }
    add(&to, (check_case){0}, "device/close");
}

void plan_free(plan *p)
{
    free(p->cases);
    *p = (plan){0};
}

int case_group_length(const char *name)
{
    return (int)strcspn(name, "/");
}
