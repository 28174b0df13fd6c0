#include "frame/output.h"
#include "frame/escape.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_COLUMNS = 64, MAX_ALIGNED_WIDTH = 72 };

void *must(void *allocation)
{
    if (!allocation) {
        fputs("tenon: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return allocation;
}

static void *must_allocate(size_t bytes)
{
    return must(malloc(bytes));
}

static void report_log(void *context, tn_log_level level, const char *message)
{
    static const char *const names[] = {"error", "error", "warning", "info", "debug"};
    (void)context;
    report("%s: %s", names[(unsigned)level <= TN_LOG_DEBUG ? level : TN_LOG_ERROR], message);
}

void output_start(void)
{
    json_set_alloc_funcs(must_allocate, free);
    tn_set_log_callback(report_log, NULL);
}

__attribute__((format(printf, 1, 0))) static char *vformat_text(const char *format, va_list values)
{
    char *text = NULL;
    return must(vasprintf(&text, format, values) < 0 ? NULL : text);
}

char *format_text(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = vformat_text(format, values);
    va_end(values);
    return text;
}

__attribute__((format(printf, 3, 0))) static void write_line(FILE *stream, const char *prefix,
                                                             const char *format, va_list values)
{
    char *text = vformat_text(format, values);
    char *safe = escape_message(text);
    fprintf(stream, "%s%s\n", prefix, safe);
    free(safe);
    free(text);
}

void vreport(const char *format, va_list values)
{
    fflush(stdout);
    write_line(stderr, "tenon: ", format, values);
}

int report(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vreport(format, values);
    va_end(values);
    return EXIT_FAILURE;
}

int report_tenon_error(void)
{
    return report("%s", tn_last_error());
}

void print_line(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_line(stdout, "", format, values);
    va_end(values);
}

void table_row(json_t *table, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = vformat_text(format, values);
    va_end(values);
    json_t *row = json_array();
    char *rest = text;
    while (rest) {
        char *safe = escape_text(strsep(&rest, json_array_size(row) + 1 < MAX_COLUMNS ? "\t" : ""));
        json_array_append_new(row, json_string(safe));
        free(safe);
    }
    json_array_append_new(table, row);
    free(text);
}

static int characters(const json_t *cell)
{
    int count = 0;
    for (const char *at = json_string_value(cell); *at; at++) {
        count += ((unsigned char)*at & 0xc0) != 0x80;
    }
    return count;
}

static void print_row(const json_t *row, const int *widths)
{
    int padding = 0;
    for (size_t column = 0; column < json_array_size(row); column++) {
        const json_t *cell = json_array_get(row, column);
        int width = characters(cell);
        if (width) {
            printf("%*s%s", padding, "", json_string_value(cell));
            padding = 0;
        }
        padding += (width < widths[column] ? widths[column] - width : 0) + 2;
    }
    putchar('\n');
}

void print_table(json_t *table)
{
    int widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < json_array_size(table); i++) {
        const json_t *row = json_array_get(table, i);
        for (size_t column = 0; column + 1 < json_array_size(row); column++) {
            int width = characters(json_array_get(row, column));
            if (width > widths[column] && width <= MAX_ALIGNED_WIDTH) {
                widths[column] = width;
            }
        }
    }
    for (size_t i = 0; i < json_array_size(table); i++) {
        print_row(json_array_get(table, i), widths);
    }
    json_decref(table);
}

void print_json(json_t *document)
{
    json_dumpf(must(document), stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(document);
}

const char *json_field(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

size_text format_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    int unit = 0;
    for (; value >= 1024; unit++) {
        value /= 1024;
    }
    size_text size;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit > 0, value, units[unit]);
    return size;
}
