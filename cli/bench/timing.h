/* Timing one row on one or two devices. */
#ifndef CLI_BENCH_TIMING_H
#define CLI_BENCH_TIMING_H

#include "bench/rows.h"

enum { MAX_DEVICES = 2 };

typedef struct bench_setup {
    tn_device *devices[MAX_DEVICES];
    int device_count;
    tn_dtype dtype;
    int64_t side;
    double seconds; /* for each row on each device */
} bench_setup;

typedef struct timing {
    tn_status status;
    char error[512];
    tn_route route;
    double seconds; /* of one call, with a fresh output: the median of several rounds */
    double bytes, flops;
} timing;

/* The devices get the same data, and take turns, so that a busy machine slows both alike. */
void time_row(const bench_setup *setup, const bench_row *row, timing results[MAX_DEVICES]);

#endif
