/* Ops that need a whole lane at once: softmax, the norms and the loss. The driver hands each lane
 * of input 0 over as a dense line of the compute dtype, whatever its strides and dtype. */
#ifndef CPU_LINES_H
#define CPU_LINES_H

#include "kernels/kernels.h"

/* Lines that are transposed together. */
enum { LINES_ACROSS = 16 };

typedef struct cpu_line {
    const void *in;
    void *out;            /* may be `in` itself */
    void *scratch;        /* room for a line, which may be `in` or `out` itself */
    const void *upcoming; /* a line that is worth prefetching */
    int64_t length, number;
    bool stream;          /* `out` is to be written around the cache */
    double statistics[3]; /* from one pass to the next */
} cpu_line;

/* A pass over a line ends in a long chain of dependent instructions. Each pass is made over several
 * lines before the next begins, so that those chains overlap. */
typedef void (*cpu_line_pass)(cpu_line *line, const void *context);

/* `passes` ends with NULL. With `writes`, what they put in `out` goes to output 0, which has the
 * input's shape. */
#define cpu_each_line CPU_PER_ISA(cpu_each_line)
tn_status cpu_each_line(const tn_call *call, bool writes, const cpu_line_pass *passes,
                        const void *context);

/* Many short lines, side by side: row i has element i of each. The rows are a whole number of
 * vectors long, and the lanes past the last line hold zeros. */
typedef struct cpu_columns {
    void *rows;
    int64_t pitch, length, count;
    int64_t number; /* of the first line */
} cpu_columns;

/* Works in place. */
typedef void (*cpu_columns_pass)(const cpu_columns *columns, const void *context);

/* Whether the lines of input 0 are so short, and so many, that it pays to take one to a lane. */
#define cpu_lines_suit_columns CPU_PER_ISA(cpu_lines_suit_columns)
bool cpu_lines_suit_columns(const tn_call *call);

/* cpu_each_line for such a call. */
#define cpu_each_column CPU_PER_ISA(cpu_each_column)
void cpu_each_column(const tn_call *call, bool writes, cpu_columns_pass pass, const void *context);

/* An optional input of rank 1 as a dense line of `dtype`, or NULL if it is absent. */
#define cpu_input_line CPU_PER_ISA(cpu_input_line)
tn_status cpu_input_line(const tn_call *call, int32_t input, tn_dtype dtype, const void **line);

#endif
