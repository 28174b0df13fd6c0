/* Ops that need a whole lane at once: softmax, the norms and the loss. The driver hands each lane
 * of input 0 over as a dense line of the compute dtype, whatever its strides and dtype. */
#ifndef CPU_LINES_H
#define CPU_LINES_H

#include "kernels.h"

typedef struct cpu_line {
    const void *in;
    void *out;            /* overlaps no input */
    void *spare;          /* room for a line, which may be `out` itself */
    const void *upcoming; /* a line that is worth prefetching */
    int64_t length, number;
    bool stream; /* `out` is to be written around the cache */
} cpu_line;

typedef void (*cpu_line_task)(const cpu_line *line, const void *context);

/* With `writes`, what the task puts in `out` goes to output 0, which has the input's shape. */
#define cpu_each_line CPU_PER_ISA(cpu_each_line)
tn_status cpu_each_line(const tn_call *call, bool writes, cpu_line_task task, const void *context);

/* An optional input of rank 1 as a dense line of `dtype`, or NULL if it is absent. */
#define cpu_input_line CPU_PER_ISA(cpu_input_line)
tn_status cpu_input_line(const tn_call *call, int32_t input, tn_dtype dtype, const void **line);

#endif
