/* The calls that the suite makes: shapes and attributes, by op family. */
#ifndef CLI_CHECK_SAMPLES_H
#define CLI_CHECK_SAMPLES_H

#include "check/data/values.h"

#include <tenon/tenon.h>

typedef enum sample_flag {
    SAMPLE_LAYOUTS = 1,       /* runs in every layout, and not only dense */
    SAMPLE_STRESS = 2,        /* also serves the op's queued, threads and leaks cases */
    SAMPLE_LARGE = 4,         /* not worth its time where the op falls back */
    SAMPLE_ONE_DTYPE = 8,     /* runs for one dtype of the op, f32 if it can */
    SAMPLE_PACKED = 16,       /* suits the 6- and 4-bit floats too */
    SAMPLE_SCALAR = 32,       /* is for the op's scalar forms, and only for them */
    SAMPLE_BOOL_MASK = 64,    /* the mask is bool, and not added to the scores */
    SAMPLE_I32_INDICES = 128, /* and not i64 */
    /* Runs for each scheme. The output of quantize is quantized, else the second input of a product
     * and the first of any other op. */
    SAMPLE_QUANTIZED = 256
} sample_flag;

typedef struct sample {
    uint32_t families; /* bit N for family number N */
    const char *name;
    /* One for each input, such as "3x4 4"; "s" has rank 0, and "-" leaves an optional input out.
     * The last serves any required inputs that remain. */
    const char *shapes;
    const char *attributes; /* separated by spaces; may be NULL */
    int64_t terms;          /* how many elements make one result, if not 1 */
    uint32_t flags;
    edge_case edge;
    const char *only;    /* op names, separated by spaces; NULL for the whole family */
    tn_dtype_set dtypes; /* 0 for all that the op takes */
    int64_t block;       /* of what is quantized */
} sample;

/* Ends with a row whose name is NULL. */
extern const sample sample_table[];

bool sample_serves(const sample *row, const tn_op_info *op);

#endif
