/* What `tenon bench` times. */
#ifndef CLI_BENCH_ROWS_H
#define CLI_BENCH_ROWS_H

#include "check/calls/device_call.h"

typedef enum row_kind {
    ROW_LAUNCH,     /* a one-element add, queued */
    ROW_ROUND_TRIP, /* the same, and a sync after each */
    ROW_COPY,       /* the device's own copy, which is the measure for ROW_MEMORY */
    ROW_MEMORY,     /* limited by moving its operands */
    ROW_COMPUTE
} row_kind;

typedef struct bench_row {
    const char *name;
    const char *op;
    /* As in a sample, where S is the side of a square of the chosen size, Q a quarter of that and
     * H a thirty-second. */
    const char *shapes;
    row_kind kind;
    layout layout;
    tn_dtype to_dtype;
    tn_scheme scheme; /* of the weight, in blocks of the default size */
    const char *attributes;
} bench_row;

/* Ends with a row whose name is NULL. */
extern const bench_row bench_rows[];

/* Writes a row's shapes with numbers in place of the letters. */
void row_shapes(const bench_row *row, int64_t side, char *text, size_t size);

/* The bytes that a call must read and write, and its floating-point operations, or 0. */
double row_bytes(const test_call *t, const device_call *on);
double row_flops(const test_call *t, const device_call *on);

#endif
