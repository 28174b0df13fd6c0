/* Samples are the shapes and attributes with which the suite calls each op. They are listed by
 * family, so a new op gets its family's cases without a row of its own. */
#ifndef CLI_CHECK_SAMPLES_H
#define CLI_CHECK_SAMPLES_H

#include "check/data/values.h"

#include <tenon/tenon.h>

enum { CALL_MAX_INPUTS = 5 };

typedef enum sample_flag {
    SAMPLE_LAYOUTS = 1,       /* it runs in every layout, and not only dense */
    SAMPLE_STRESS = 2,        /* it also serves the op's queued, threads and leaks cases */
    SAMPLE_LARGE = 4,         /* it is left out under --quick, and where the op falls back */
    SAMPLE_ONE_DTYPE = 8,     /* it runs for one dtype of the op, f32 if it can */
    SAMPLE_PACKED = 16,       /* it suits the 6- and 4-bit floats too */
    SAMPLE_SCALAR = 32,       /* it is for the op's scalar forms, and only for them */
    SAMPLE_BOOL_MASK = 64,    /* its mask is bool, and not added to the scores */
    SAMPLE_I32_INDICES = 128, /* its indices, length, positions or seed are i32, and not i64 */
    /* It runs for each scheme. What is quantized is the output of quantize, the second input of a
       product, or the first input of any other op. */
    SAMPLE_QUANTIZED = 256,
    SAMPLE_BINARY = 512,   /* it is for ops that take at least two inputs */
    SAMPLE_OTHERS = 1024,  /* it is for the ops that no row names in `only` */
    SAMPLE_REPEATS = 2048, /* the indices that it writes to may be equal */
    SAMPLE_ALIASED = 4096, /* its inputs are one tensor; the second of a matmul is the transpose */
    SAMPLE_HUGE = 8192,    /* it runs only under --huge */
    SAMPLE_NATIVE = 16384, /* it runs only where the op has a kernel */
    SAMPLE_HOST_MEMORY = 32768 /* it runs only on a device whose memory is the host's */
} sample_flag;

typedef struct sample {
    uint64_t families; /* bit N for family number N */
    const char *name;
    /* A shape for each input, such as "3x4 4". "s" has rank 0, and "-" leaves an optional input
     * out. The last shape is repeated for any required inputs that remain. */
    const char *shapes;
    const char *attributes; /* separated by spaces; may be NULL */
    int64_t terms; /* how many elements make one result, if not 1; or the largest position */
    uint32_t flags;
    edge_case edge;
    const char *only;    /* op names, separated by spaces; NULL for the whole family */
    tn_dtype_set dtypes; /* 0 for all that the op takes */
    int64_t block;       /* the block size of a quantized operand */
} sample;

/* Each ends with a row whose name is NULL. The first has odd sizes and special values. The second
 * has the aligned shapes of real models, and those at which a library takes another algorithm. */
extern const sample sample_table[], model_samples[];

/* Whether the op of this name is called with this sample. The sample must be for the op's family,
 * give every attribute that the op requires, and give none that the op lacks. */
bool sample_serves(const sample *row, const char *name, const tn_op_info *op);

/* Whether the sample gives every attribute that the op requires. */
bool sample_has_required(const sample *row, const tn_op_info *op);

/* These are for lists of words with spaces between them, each of which is NAME or NAME=VALUE. The
 * second says whether a word of the list, which may be NULL, has the same name as `word`. */
const char *next_word(const char *word);
bool has_name(const char *list, const char *word);

#endif
