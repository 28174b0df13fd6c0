#include "check/cases/case_list.h"

#include "check/cases/custom_cases.h"
#include "check/cases/device_cases.h"
#include "check/cases/graph_cases.h"
#include "check/cases/op_list.h"
#include "check/collectives/collective_cases.h"
#include "check/filter.h"
#include "check/graphs/themes.h"
#include "check/graphs/twists.h"
#include "check/memory/memory_cases.h"
#include "check/streams/stream_cases.h"
#include "frame/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void case_list_add(case_list *list, check_case c, const char *format, ...)
{
    if ((c.flags & SAMPLE_LARGE && list->choice.quick) ||
        (c.flags & SAMPLE_HUGE && !list->choice.huge)) {
        return;
    }
    va_list values;
    va_start(values, format);
    vsnprintf(c.name, sizeof c.name, format, values);
    va_end(values);
    if (c.run && !filter_selects(list->choice.filter, c.name)) {
        return;
    }
    if (list->count == list->capacity) {
        list->capacity = list->capacity ? 2 * list->capacity : 256;
        list->cases = must(realloc(list->cases, (size_t)list->capacity * sizeof *list->cases));
    }
    list->cases[list->count++] = c;
}

/* How many graphs of a theme are drawn in a dtype. */
static int graph_count(const case_list *list, const graph_theme *theme, tn_dtype dtype)
{
    if (theme->flags & THEME_LARGE) {
        return dtype == TN_F32 && !list->choice.quick ? 4 : 0;
    }
    if (dtype == TN_F32) {
        return list->choice.quick ? 2 : 16;
    }
    tn_dtype_set ints = TN_DTYPE_BIT(TN_I32) | TN_DTYPE_BIT(TN_I64) | TN_DTYPE_BIT(TN_U8);
    tn_dtype_set others = TN_DTYPES_FLOAT | (theme->flags & THEME_INTS ? ints : 0);
    if (!(others & TN_DTYPE_BIT(dtype)) || (theme->flags & THEME_F32_ONLY)) {
        return 0;
    }
    return list->choice.quick ? 1 : 2;
}

static void add_graphs(case_list *list)
{
    for (const graph_theme *theme = graph_themes; theme->name; theme++) {
        check_case c = {.run = case_graph, .row = theme};
        for (; c.spec.dtype < TN_DTYPE_COUNT; c.spec.dtype++) {
            for (int i = 1; i <= graph_count(list, theme, c.spec.dtype); i++) {
                case_list_add(list, c, "graph/%s/%s/%d", theme->name, tn_dtype_name(c.spec.dtype),
                              i);
            }
        }
    }
    for (const graph_twist *twist = graph_twists; twist->name; twist++) {
        check_case c = {.run = case_pair_together, .row = twist};
        case_list_add(list, c, "graph/pairs/%s/together", twist->name);
        c.run = case_pair_in_turn;
        case_list_add(list, c, "graph/pairs/%s/in-turn", twist->name);
    }
    const named_case modes[] = {{"threads", case_graph_threads, 0}, {"leaks", case_graph_leaks, 0}};
    for (size_t mode = 0; mode < sizeof modes / sizeof modes[0]; mode++) {
        check_case c = {.run = modes[mode].run, .spec.dtype = TN_F32, .row = &stateless_theme};
        for (int i = 1; i <= (list->choice.quick ? 1 : 4); i++) {
            case_list_add(list, c, "graph/%s/%d", modes[mode].name, i);
        }
    }
}

static void add_custom_ops(case_list *list)
{
    for (tn_dtype dtype = TN_DTYPE_NONE + 1; dtype < TN_DTYPE_COUNT; dtype++) {
        for (const custom_sizes *row = custom_size_table;
             row->name && (TN_DTYPE_BIT(dtype) & TN_DTYPES_ORDERED); row++) {
            case_list_add(list, (check_case){.run = case_custom, .spec.dtype = dtype, .row = row},
                          "custom/%s/%s", tn_dtype_name(dtype), row->name);
        }
    }
}

static void add_named(case_list *list, const named_case *row)
{
    for (; row->name; row++) {
        case_list_add(list, (check_case){.run = row->run, .flags = row->flags}, "%s", row->name);
    }
}

void case_list_make(case_list *list, case_choice choice)
{
    *list = (case_list){.choice = choice};
    case_list_add(list, (check_case){0}, "device/open");
    add_named(list, memory_move_cases);
    add_named(list, memory_budget_cases);
    add_named(list, memory_huge_cases);
    op_list_add_all(list);
    add_graphs(list);
    add_custom_ops(list);
    add_named(list, stream_event_cases);
    add_named(list, stream_order_cases);
    collective_cases_add(list);
    add_named(list, device_cases);
    case_list_add(list, (check_case){0}, "device/close");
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
