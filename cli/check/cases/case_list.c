#include "check/cases/case_list.h"

#include "check/cases/custom_cases.h"
#include "check/cases/graph_cases.h"
#include "check/cases/memory_cases.h"
#include "check/cases/op_cases.h"
#include "check/filter.h"
#include "check/graphs/themes.h"
#include "check/graphs/twists.h"
#include "frame/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct list_builder {
    case_list *list;
    const char *filter;
    bool quick;
} list_builder;

TN_PRINTF(3) static void add(list_builder *to, check_case c, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(c.name, sizeof c.name, format, values);
    va_end(values);
    case_list *list = to->list;
    if (c.run && !filter_selects(to->filter, c.name)) {
        return;
    }
    if (list->count == list->capacity) {
        list->capacity = list->capacity ? 2 * list->capacity : 256;
        list->cases = must(realloc(list->cases, (size_t)list->capacity * sizeof *list->cases));
    }
    list->cases[list->count++] = c;
}

static void add_sample(list_builder *to, tn_op op, call_spec spec)
{
    const sample *row = spec.sample;
    bool packed = (TN_DTYPE_BIT(spec.dtype) | TN_DTYPE_BIT(spec.to_dtype)) & TN_DTYPES_PACKED;
    if ((packed && !(row->flags & SAMPLE_PACKED)) || (to->quick && (row->flags & SAMPLE_LARGE))) {
        return;
    }
    char stem[CASE_NAME_SIZE];
    const char *variant = spec.to_dtype ? tn_dtype_name(spec.to_dtype)
                          : spec.scheme ? tn_scheme_name(spec.scheme)
                                        : "";
    snprintf(stem, sizeof stem, "%s/%s%s%s", spec.name, tn_dtype_name(spec.dtype),
             spec.to_dtype ? (op == TN_OP_CAST ? "/to-" : "/by-")
             : spec.scheme ? "/"
                           : "",
             variant);

    check_case c = {.run = case_compare, .op = op, .spec = spec};
    c.one_dtype = row->flags & SAMPLE_ONE_DTYPE;
    if (!(row->flags & SAMPLE_LAYOUTS) || (TN_DTYPE_BIT(spec.dtype) & TN_DTYPES_PACKED)) {
        add(to, c, "%s/%s", stem, row->name);
    } else {
        c.spec.layout = to->quick ? LAYOUT_MIXED : LAYOUT_DENSE;
        for (; c.spec.layout < LAYOUT_COUNT; c.spec.layout++) {
            add(to, c, "%s/%s/%s", stem, row->name, layout_name(c.spec.layout));
        }
    }

    /* One target of a cast, one dtype of a weight, and one scheme, stand for the others in these
     * cases. */
    bool typical = !packed &&
                   (!spec.to_dtype || spec.to_dtype == (op == TN_OP_CAST ? TN_I32 : TN_I8)) &&
                   (!spec.scheme || spec.scheme == TN_SCHEME_Q8);
    if ((row->flags & SAMPLE_STRESS) && typical) {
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

static void add_samples(list_builder *to, const tn_op_info *op, call_spec spec, bool scalar_form)
{
    for (spec.sample = sample_table; spec.sample->name; spec.sample++) {
        const sample *row = spec.sample;
        bool quantized = row->flags & SAMPLE_QUANTIZED;
        tn_dtype_set dtypes = (quantized ? TN_DTYPES_FLOAT : op->dtypes & TN_DTYPES_PLAIN) &
                              (row->dtypes ? row->dtypes : TN_DTYPES_PLAIN);
        if (!(dtypes & TN_DTYPE_BIT(spec.dtype)) || !sample_serves(row, tn_op_name(op->op), op) ||
            scalar_form != ((row->flags & SAMPLE_SCALAR) != 0)) {
            continue;
        }
        for (spec.scheme = TN_SCHEME_NONE; spec.scheme < TN_SCHEME_COUNT; spec.scheme++) {
            if (quantized == (spec.scheme != TN_SCHEME_NONE)) {
                add_sample(to, op->op, spec);
            }
        }
    }
}

/* Adds nothing if the op has no form of that name. */
static void add_form(list_builder *to, const char *prefix, const char *name, const char *suffix)
{
    call_spec spec = {0};
    snprintf(spec.name, sizeof spec.name, "%s%s%s", prefix, name, suffix);
    tn_op_info op = {.size = sizeof op};
    if (tn_op_describe(spec.name, &op) != TN_OK) {
        return;
    }
    tn_dtype_set targets = op.op == TN_OP_CAST ? TN_DTYPES_PLAIN : TN_DTYPE_BIT(TN_DTYPE_NONE);
    targets = op.dtypes == TN_DTYPES_INT8 ? TN_DTYPES_INT8 : targets;
    for (spec.dtype = 0; spec.dtype < TN_DTYPE_COUNT; spec.dtype++) {
        for (spec.to_dtype = 0; spec.to_dtype < TN_DTYPE_COUNT; spec.to_dtype++) {
            if (targets & TN_DTYPE_BIT(spec.to_dtype)) {
                add_samples(to, &op, spec, *prefix || *suffix);
            }
        }
    }
}

/* How many graphs of a theme are drawn in a dtype. */
static int graph_count(const list_builder *to, const graph_theme *theme, tn_dtype dtype)
{
    if (theme->flags & THEME_LARGE) {
        return dtype == TN_F32 && !to->quick ? 4 : 0;
    }
    if (dtype == TN_F32) {
        return to->quick ? 2 : 16;
    }
    tn_dtype_set ints = TN_DTYPE_BIT(TN_I32) | TN_DTYPE_BIT(TN_I64) | TN_DTYPE_BIT(TN_U8);
    tn_dtype_set others = TN_DTYPES_FLOAT | (theme->flags & THEME_INTS ? ints : 0);
    if (!(others & TN_DTYPE_BIT(dtype)) || (theme->flags & THEME_F32_ONLY)) {
        return 0;
    }
    return to->quick ? 1 : 2;
}

static void add_graphs(list_builder *to)
{
    for (const graph_theme *theme = graph_themes; theme->name; theme++) {
        check_case c = {.run = case_graph, .row = theme};
        for (; c.spec.dtype < TN_DTYPE_COUNT; c.spec.dtype++) {
            for (int i = 1; i <= graph_count(to, theme, c.spec.dtype); i++) {
                add(to, c, "graph/%s/%s/%d", theme->name, tn_dtype_name(c.spec.dtype), i);
            }
        }
    }
    for (const graph_twist *twist = graph_twists; twist->name; twist++) {
        check_case c = {.run = case_pair_together, .row = twist};
        add(to, c, "graph/pairs/%s/together", twist->name);
        c.run = case_pair_in_turn;
        add(to, c, "graph/pairs/%s/in-turn", twist->name);
    }
    const named_case modes[] = {{"threads", case_graph_threads}, {"leaks", case_graph_leaks}};
    for (size_t mode = 0; mode < sizeof modes / sizeof modes[0]; mode++) {
        check_case c = {.run = modes[mode].run, .spec.dtype = TN_F32, .row = &stateless_theme};
        for (int i = 1; i <= (to->quick ? 1 : 4); i++) {
            add(to, c, "graph/%s/%d", modes[mode].name, i);
        }
    }
}

static void add_custom_ops(list_builder *to)
{
    for (tn_dtype dtype = TN_DTYPE_NONE + 1; dtype < TN_DTYPE_COUNT; dtype++) {
        for (const custom_sizes *row = custom_size_table;
             row->name && (TN_DTYPE_BIT(dtype) & TN_DTYPES_ORDERED); row++) {
            add(to, (check_case){.run = case_custom, .spec.dtype = dtype, .row = row},
                "custom/%s/%s", tn_dtype_name(dtype), row->name);
        }
    }
}

void case_list_make(case_list *list, const char *filter, bool quick)
{
    *list = (case_list){0};
    list_builder to = {.list = list, .filter = filter, .quick = quick};
    add(&to, (check_case){0}, "device/open");
    for (const named_case *row = memory_cases; row->name; row++) {
        add(&to, (check_case){.run = row->run}, "%s", row->name);
    }
    for (tn_op op = TN_OP_NONE + 1; op < TN_OP_COUNT; op++) {
        add_form(&to, "", tn_op_name(op), "");
        add_form(&to, "", tn_op_name(op), "_scalar");
        add_form(&to, "scalar_", tn_op_name(op), "");
    }
    add_graphs(&to);
    add_custom_ops(&to);
    add(&to, (check_case){0}, "device/close");
}

static int32_t find_case(const case_list *list, const char *name)
{
    int32_t index = 1;
    while (index < list->count - 1 && strcmp(list->cases[index].name, name) != 0) {
        index++;
    }
    return index < list->count - 1 ? index : -1;
}

bool case_list_cut(case_list *list, const char *from, const char *to)
{
    int32_t first = from ? find_case(list, from) : 1;
    int32_t last = to ? find_case(list, to) : list->count - 2;
    if (first < 0 || last < 0 || (from && to && last < first)) {
        return false;
    }
    check_case closing = list->cases[list->count - 1];
    memmove(list->cases + 1, list->cases + first, (size_t)(last + 1 - first) * sizeof closing);
    list->count = last + 1 - first + 2;
    list->cases[list->count - 1] = closing;
    return true;
}

void case_list_free(case_list *list)
{
    free(list->cases);
    *list = (case_list){0};
}

int case_group_length(const char *name)
{
    return (int)strcspn(name, "/");
}

int32_t case_group_start(const case_list *list, int32_t index)
{
    const char *name = list->cases[index].name;
    size_t length = (size_t)case_group_length(name) + 1;
    while (index > 1 && strncmp(name, list->cases[index - 1].name, length) == 0) {
        index--;
    }
    return index;
}
