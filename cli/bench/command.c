#include "bench/timing.h"
#include "check/filter.h"
#include "commands.h"
#include "device_facts.h"
#include "frame/escape.h"
#include "frame/output.h"
#include "frame/progress.h"
#include "routes.h"

#include <math.h>
#include <stdlib.h>

static const char *const kind_names[] = {"launch", "launch", "memory", "memory", "compute"};

static json_t *describe_timing(const bench_row *row, const timing *t, double copy_rate)
{
    if (t->status != TN_OK) {
        return json_pack("{s:o}", "error", json_text(t->error));
    }
    json_t *result = json_pack("{s:s, s:f}", "route", route_name(t->route), "seconds", t->seconds);
    if (row->kind == ROW_COPY || row->kind == ROW_MEMORY) {
        json_object_set_new(result, "bytes_per_second", json_real(t->bytes / t->seconds));
        if (copy_rate > 0) {
            json_object_set_new(result, "share_of_copy",
                                json_real(t->bytes / t->seconds / copy_rate));
        }
    } else if (t->flops > 0) {
        json_object_set_new(result, "flops_per_second", json_real(t->flops / t->seconds));
    }
    return result;
}

/* Gives an array of rows. A row that a device cannot run is no failure, but any other error is. */
static json_t *measure(const bench_setup *setup, const char *filter, bool *failed)
{
    int64_t total = 0;
    bool needs_copy = false;
    for (const bench_row *row = bench_rows; row->name; row++, total++) {
        needs_copy |= row->kind == ROW_MEMORY && filter_selects(filter, row->name);
    }
    json_t *rows = json_array();
    double copy_rates[MAX_DEVICES] = {0};
    for (const bench_row *row = bench_rows; row->name; row++) {
        if (!filter_selects(filter, row->name) && !(row->kind == ROW_COPY && needs_copy)) {
            continue;
        }
        progress_show(row - bench_rows, total, row->name);
        timing timings[MAX_DEVICES];
        time_row(setup, row, timings);
        json_t *results = json_array();
        for (int i = 0; i < setup->device_count; i++) {
            const timing *t = &timings[i];
            if (row->kind == ROW_COPY && t->status == TN_OK) {
                copy_rates[i] = t->bytes / t->seconds;
            }
            if (t->status != TN_OK) {
                progress_clear();
                report("%s on %s: %s", row->name, tn_device_name(setup->devices[i]), t->error);
                *failed |=
                    t->status != TN_ERR_UNSUPPORTED_OP && t->status != TN_ERR_UNSUPPORTED_DTYPE;
            }
            json_array_append_new(results, describe_timing(row, t, copy_rates[i]));
        }
        char shapes[128];
        row_shapes(row, setup->side, shapes, sizeof shapes);
        json_array_append_new(rows, json_pack("{s:s, s:s, s:s, s:s, s:o}", "name", row->name, "op",
                                              row->op, "kind", kind_names[row->kind], "shapes",
                                              shapes, "results", results));
    }
    progress_clear();
    return rows;
}

static double number(const json_t *object, const char *key)
{
    return json_real_value(json_object_get(object, key));
}

/* The four cells of one device. The caller frees them. */
static char *cells_of(const json_t *result)
{
    double seconds = number(result, "seconds"), bytes = number(result, "bytes_per_second");
    double flops = number(result, "flops_per_second"), share = number(result, "share_of_copy");
    if (seconds == 0) {
        return format_text("-\t\t\t");
    }
    char rate[32] = "", part[16] = "";
    if (bytes > 0 || flops > 0) {
        snprintf(rate, sizeof rate, "%.1f %s", (bytes + flops) / 1e9,
                 bytes > 0 ? "GB/s" : "GFLOP/s");
    }
    if (share > 0) {
        snprintf(part, sizeof part, "%.0f%%", 100 * share);
    }
    bool tiny = seconds < 1e-6, brief = seconds < 1e-3;
    return format_text("%.2f %s\t%s\t%s\t%s",
                       seconds * (tiny    ? 1e9
                                  : brief ? 1e6
                                          : 1e3),
                       tiny    ? "ns"
                       : brief ? "us"
                               : "ms",
                       rate, part, json_field(result, "route"));
}

static void print_rows(const bench_setup *setup, const json_t *rows)
{
    json_t *table = json_array();
    const char *first = tn_device_name(setup->devices[0]), *dtype = tn_dtype_name(setup->dtype);
    if (setup->device_count == 1) {
        table_row(table, "OP (%s)\tSHAPES\t%s\tRATE\tOF COPY\tROUTE", dtype, first);
    } else {
        table_row(table,
                  "OP (%s)\tSHAPES\t%s\tRATE\tOF COPY\tROUTE\t%s\tRATE\tOF COPY\tROUTE\tSPEED-UP",
                  dtype, first, tn_device_name(setup->devices[1]));
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i), *results = json_object_get(row, "results");
        const json_t *mine = json_array_get(results, 0), *other = json_array_get(results, 1);
        char *left = cells_of(mine), *right = cells_of(other), ratio[24] = "";
        if (number(mine, "seconds") > 0 && number(other, "seconds") > 0) {
            snprintf(ratio, sizeof ratio, "%.3gx",
                     number(other, "seconds") / number(mine, "seconds"));
        }
        table_row(table, "%s\t%s\t%s\t%s\t%s", json_field(row, "name"), json_field(row, "shapes"),
                  left, other ? right : "", ratio);
        free(left);
        free(right);
    }
    print_table(table);
}

static bool read_flags(const arguments *given, bench_setup *setup)
{
    uint64_t elements = 16000000;
    const char *dtype = flag_value(given, "--dtype"), *filter = flag_value(given, "--filter");
    *setup = (bench_setup){.dtype = dtype ? tn_dtype_from_name(dtype) : TN_F32, .seconds = 0.2};
    if (!flag_count(given, "--elements", 64, (uint64_t)1 << 36, &elements) ||
        !flag_seconds(given, "--seconds", &setup->seconds)) {
        return false;
    }
    setup->side = (int64_t)sqrt((double)elements);
    if (!(TN_DTYPES_FLOAT & TN_DTYPE_BIT(setup->dtype))) {
        usage_error(given, "--dtype: expected f32, f64, f16 or bf16, got '%s'", dtype);
        return false;
    }
    for (const bench_row *row = bench_rows; row->name; row++) {
        if (filter_selects(filter, row->name)) {
            return true;
        }
    }
    usage_error(given, "no row matches '%s'; the rows are named for ops, as in add or sum/last",
                filter);
    return false;
}

static int bench(const arguments *given, bench_setup *setup, tn_runtime *runtime)
{
    const char *beside = flag_value(given, "--beside");
    for (int i = 0; i < (beside ? 2 : 1); i++, setup->device_count++) {
        setup->devices[i] = tn_runtime_device(runtime, i ? beside : NULL);
        if (!setup->devices[i]) {
            return report_tenon_error();
        }
    }
    bool failed = false;
    json_t *rows = measure(setup, flag_value(given, "--filter"), &failed);
    if (given->json) {
        json_t *devices = json_array();
        for (int i = 0; i < setup->device_count; i++) {
            json_array_append_new(devices, device_facts(setup->devices[i]));
        }
        print_json(json_pack("{s:o, s:s, s:O}", "devices", devices, "dtype",
                             tn_dtype_name(setup->dtype), "rows", rows));
    } else {
        print_rows(setup, rows);
    }
    json_decref(rows);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(const arguments *given)
{
    bench_setup setup;
    if (!read_flags(given, &setup)) {
        return EXIT_USAGE;
    }
    tn_runtime *runtime = open_runtime(given);
    int status = runtime ? bench(given, &setup, runtime) : report_tenon_error();
    tn_runtime_release(runtime);
    return status;
}

const command bench_command = {
    .name = "bench",
    .summary = "time the ops on the device, beside another if asked",
    .details =
        "Each row is the median time of one call on random data, with a fresh output. 'launch' is\n"
        "a one-element add that is only queued, and 'round-trip' one that is waited for. An op\n"
        "that memory limits shows its share of the device's own copy rate. The speed-up is the\n"
        "other device's time over this one's.",
    .flags =
        (const flag[]){
            {"--beside", NULL, "SPEC", "a second device to time in turns with the first"},
            {"--filter", "-f", "PATTERNS", "time only these rows, such as 'add,sum/last,cast*'"},
            {"--dtype", NULL, "DTYPE", "f32 (the default), f64, f16 or bf16"},
            {"--elements", NULL, "N", "the size of the large operands (default 16000000)"},
            {"--seconds", NULL, "SECONDS", "the time for each row on each device (default 0.2)"},
            {0}},
    .run = run,
};
