#include "check/filter.h"
#include "commands.h"
#include "frame/escape.h"
#include "frame/output.h"
#include "routes.h"

#include <stdlib.h>
#include <string.h>

typedef struct listing {
    tn_device *device;
    const char *filter;
    bool marks_graphs; /* by the route "graph" in place of "native" */
    json_t *ops;       /* {op: {dtype: route}} */
    json_t *levels;    /* {op: {dtype: level}}, for those that are not strict */
    int counts[TN_ROUTE_FALLBACK + 1];
    int graphs; /* how many of the native ones run as graphs */
} listing;

/* Its ops may run on the device: it is stored there, or is f32 that is held as another dtype. */
static bool has_column(tn_device *device, tn_dtype dtype)
{
    tn_dtype held = tn_device_held_dtype(device, dtype);
    return held && device_stores(device, held);
}

static void print_other_dtypes(tn_device *device)
{
    tn_dtype half = tn_device_held_dtype(device, TN_F32);
    char kept[128] = "";
    for (tn_dtype dtype = TN_DTYPE_NONE + 1; dtype < TN_DTYPE_COUNT; dtype++) {
        if (tn_device_held_dtype(device, dtype) && !has_column(device, dtype)) {
            size_t length = strlen(kept);
            snprintf(kept + length, sizeof kept - length, " %s", tn_dtype_name(dtype));
        }
    }
    if (half && half != TN_F32) {
        print_line("f32 is held as %s", tn_dtype_name(half));
    }
    if (*kept) {
        print_line("kept as bytes, and computed on by fallback:%s", kept);
    }
}

static void add_level(listing *to, const char *name, tn_dtype dtype, tn_precision level)
{
    if (level == TN_PRECISION_STRICT) {
        return;
    }
    if (!json_object_get(to->levels, name)) {
        json_object_set_new(to->levels, name, json_object());
    }
    json_object_set_new(json_object_get(to->levels, name), tn_dtype_name(dtype),
                        json_string(tn_precision_name(level)));
}

static void add_op(listing *to, const char *name)
{
    tn_op_info info = {.size = sizeof info};
    if (!filter_selects(to->filter, name) || json_object_get(to->ops, name) ||
        tn_device_op_describe(to->device, name, &info) != TN_OK) {
        return;
    }
    json_t *routes = json_object();
    for (tn_dtype dtype = TN_DTYPE_NONE + 1; dtype < TN_DTYPE_COUNT; dtype++) {
        bool takes = info.dtypes & TN_DTYPE_BIT(dtype);
        tn_precision level = tn_device_route_precision(to->device, info.op, dtype);
        tn_route route = info.op ? tn_device_route(to->device, info.op, dtype)
                                 : tn_device_custom_route(to->device, name, dtype, &level);
        /* Some ops keep a quantized operand as it is, though their row has plain dtypes alone. */
        if ((takes || route != TN_ROUTE_NONE) && has_column(to->device, dtype)) {
            bool is_graph = tn_device_runs_as_graph(to->device, info.op, dtype);
            json_object_set_new(
                routes, tn_dtype_name(dtype),
                json_string(is_graph && to->marks_graphs ? "graph" : route_name(route)));
            add_level(to, name, dtype, level);
            to->graphs += is_graph;
            to->counts[route]++;
        }
    }
    json_object_set_new(to->ops, name, routes);
}

/* Asking for a name such as "acme.*" loads its vendor's plugin, whose ops are then listed too. */
static void add_custom_ops(listing *to)
{
    char *patterns = format_text("%s", to->filter ? to->filter : "");
    for (char *rest = patterns; rest;) {
        const char *pattern = strsep(&rest, ", ");
        if (strchr(pattern, '.')) {
            tn_device_custom_route(to->device, pattern, TN_F32, NULL);
        }
    }
    free(patterns);
    const char *name;
    for (int32_t i = 0; (name = tn_device_custom_op_name(to->device, i)) != NULL; i++) {
        add_op(to, name);
    }
}

static const char *level_mark(const json_t *levels, tn_dtype dtype)
{
    const char *level = json_field(levels, tn_dtype_name(dtype));
    return !*level ? "" : strcmp(level, tn_precision_name(TN_PRECISION_RELAXED)) == 0 ? "*" : "**";
}

/* A row of the table: the dtypes' names, or the first letter of each route and its level's mark. */
static void add_row(json_t *table, const listing *found, const char *name, const json_t *routes)
{
    tn_device *device = found->device;
    char *row = format_text("%s", name);
    for (tn_dtype dtype = TN_DTYPE_NONE + 1; dtype < TN_DTYPE_COUNT; dtype++) {
        if (has_column(device, dtype)) {
            const char *cell =
                routes ? json_field(routes, tn_dtype_name(dtype)) : tn_dtype_name(dtype);
            char *longer = format_text("%s\t%.*s%s", row, routes ? 1 : 16, *cell ? cell : ".",
                                       level_mark(json_object_get(found->levels, name), dtype));
            free(row);
            row = longer;
        }
    }
    table_row(table, "%s", row);
    free(row);
}

static void print_routes(const listing *found)
{
    tn_device *device = found->device;
    const int *counts = found->counts;
    json_t *table = json_array(), *routes;
    const char *name;
    add_row(table, found, "OP", NULL);
    json_object_foreach(found->ops, name, routes)
    {
        add_row(table, found, name, routes);
    }
    print_table(table);
    putchar('\n');
    print_line("%s: %d native (n), %d composed (c), %d fallback (f), %d unsupported (u)",
               tn_device_name(device), counts[TN_ROUTE_NATIVE], counts[TN_ROUTE_COMPOSED],
               counts[TN_ROUTE_FALLBACK], counts[TN_ROUTE_NONE]);
    print_other_dtypes(device);
    if (found->graphs > 0) {
        print_line("%d of the native ones run as graphs of one node (g)", found->graphs);
    }
    tn_precision allowed = tn_device_precision(device), wanted = tn_device_precision_wanted(device);
    print_line("precision %s%s", tn_precision_name(allowed),
               json_object_size(found->levels) ? "; * is relaxed, and ** is reduced" : "");
    if (wanted > allowed) {
        print_line("some kernels are passed over; precision = %s brings them all in",
                   tn_precision_name(wanted));
    }
}

static int list_ops(const arguments *given, tn_runtime *runtime)
{
    tn_device *device = tn_runtime_device(runtime, NULL);
    if (!device) {
        return report_tenon_error();
    }
    const char *filter = flag_value(given, "--filter");
    json_t *ops = json_object();
    listing found = {.device = device,
                     .filter = filter,
                     .marks_graphs = !given->json,
                     .ops = ops,
                     .levels = json_object()};
    for (tn_op op = TN_OP_NONE + 1; op < TN_OP_COUNT; op++) {
        add_op(&found, tn_op_name(op));
    }
    add_custom_ops(&found);

    const int *counts = found.counts;
    int status = EXIT_SUCCESS;
    if (json_object_size(ops) == 0) {
        status = usage_error(given, "no op matches '%s'; 'tenon ops' lists them all", filter);
    } else if (given->json) {
        json_t *totals = json_object();
        for (tn_route route = 0; route <= TN_ROUTE_FALLBACK; route++) {
            json_object_set_new(totals, route_name(route), json_integer(counts[route]));
        }
        print_json(
            json_pack("{s:o, s:o, s:i, s:O, s:s, s:O}", "device", json_text(tn_device_name(device)),
                      "counts", totals, "graphs", found.graphs, "ops", ops, "precision",
                      tn_precision_name(tn_device_precision(device)), "levels", found.levels));
    } else {
        print_routes(&found);
    }
    json_decref(found.levels);
    json_decref(ops);
    return status;
}

static int run(const arguments *given)
{
    return with_runtime(given, list_ops);
}

const command ops_command = {
    .name = "ops",
    .summary = "show how the device runs each op on each dtype",
    .details =
        "An op is native if the device has a kernel for it or it needs none, composed if it\n"
        "is made of the device's other kernels, and a fallback if the host backend runs it.\n"
        "A native op is marked as a graph if the backend compiles each call as a\n"
        "graph of one node. A dot marks a dtype that the op does not take. Custom ops come last;\n"
        "those of another backend show if the filter names its prefix, as in 'acme.*'.\n"
        "One star marks a route that meets only the bounds of precision = relaxed, and two mark\n"
        "one that meets only those of reduced.",
    .flags =
        (const flag[]){{"--filter", "-f", "PATTERNS", "show only these ops, such as 'add,arg*'"},
                       {0}},
    .run = run,
};
