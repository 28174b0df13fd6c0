/* Messages, tables and JSON. Text from a file or a plugin is escaped on its way out, so that it can
 * neither steer a terminal nor break a document. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <tenon/tenon.h>

/* Sends Tenon's log through `report`, and makes Jansson allocate through `must`, so that building
 * JSON needs no checks. */
void output_start(void);

/* Returns its argument. For NULL it says that memory ran out, and ends the process. */
void *must(void *allocation) __attribute__((returns_nonnull));

/* A new string, for free(). */
char *format_text(const char *format, ...) TN_PRINTF(1) __attribute__((returns_nonnull));

/* Writes "tenon: MESSAGE" and a line end to stderr, and returns EXIT_FAILURE. A message may go on
 * in lines that start with two spaces. */
int report(const char *format, ...) TN_PRINTF(1);
void vreport(const char *format, va_list values) __attribute__((format(printf, 1, 0)));
int report_tenon_error(void);

/* Writes one line to stdout, escaped as `report` does. */
void print_line(const char *format, ...) TN_PRINTF(1);

/* A table is a json_array(). Tabs in the format part its cells; those in the values must have been
 * escaped. print_table aligns the columns and releases the table. */
void table_row(json_t *table, const char *format, ...) TN_PRINTF(2);
void print_table(json_t *table);

/* Prints a document and releases it. */
void print_json(json_t *document);

/* The string under `key` of an object, or "". */
const char *json_field(const json_t *object, const char *key);

/* "512 B" or "7.8 GiB". */
typedef struct size_text {
    char text[16];
} size_text;

size_text format_size(uint64_t bytes);

#endif
