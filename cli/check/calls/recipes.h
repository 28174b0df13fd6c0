/* The calls that the suite makes: shapes and attributes, by op family. */
#ifndef CLI_CHECK_RECIPES_H
#define CLI_CHECK_RECIPES_H

#include "check/data/values.h"

#include <tenon/tenon.h>

typedef enum recipe_flag {
    RECIPE_LAYOUTS = 1,       /* runs in every layout, and not only dense */
    RECIPE_STRESS = 2,        /* also serves the op's queued, threads and leaks cases */
    RECIPE_LARGE = 4,         /* not worth its time where the op falls back */
    RECIPE_ONE_DTYPE = 8,     /* runs for one dtype of the op, f32 if it can */
    RECIPE_PACKED = 16,       /* suits the 6- and 4-bit floats too */
    RECIPE_SCALAR = 32,       /* is for the op's scalar forms, and only for them */
    RECIPE_BOOL_MASK = 64,    /* the mask is bool, and not added to the scores */
    RECIPE_I32_INDICES = 128, /* and not i64 */
    /* Runs for each scheme. The output of quantize is quantized, else the second input of a product
     * and the first of any other op. */
    RECIPE_QUANTIZED = 256
} recipe_flag;

typedef struct recipe {
    uint32_t families; /* bit N for family number N */
    const char *name;
    /* One for each input, such as "3x4 4"; "s" has rank 0, and "-" leaves an optional input out.
     * The last serves any required inputs that remain. */
    const char *shapes;
    const char *attributes; /* separated by spaces; may be NULL */
    int64_t run;            /* how many elements make one result, if not 1 */
    uint32_t flags;
    twist twist;
    const char *only;    /* op names, separated by spaces; NULL for the whole family */
    tn_dtype_set dtypes; /* 0 for all that the op takes */
    int64_t block;       /* of what is quantized */
} recipe;

/* Ends with a row whose name is NULL. */
extern const recipe recipe_table[];

bool recipe_serves(const recipe *row, const tn_op_info *op);

#endif
