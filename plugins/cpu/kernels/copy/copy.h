/* Moving elements without changing their bits. Strides count elements of `size` bytes, which is 1,
 * 2, 4 or 8, and the two sides do not overlap. */
#ifndef CPU_COPY_H
#define CPU_COPY_H

#include "kernels/kernels.h"

/* Each row of `to` is dense. The source's strides may be anything, 0 too. */
#define cpu_copy_matrix CPU_PER_ISA(cpu_copy_matrix)
void cpu_copy_matrix(void *to, int64_t to_row_stride, const void *from, int64_t row_stride,
                     int64_t column_stride, int64_t rows, int64_t columns, int64_t size);

/* Makes a dense, row-major copy of a whole operand, on this thread. */
#define cpu_copy_operand CPU_PER_ISA(cpu_copy_operand)
void cpu_copy_operand(void *to, const tn_operand *x);

/* Writes the element at `value` `count` times. */
#define cpu_fill CPU_PER_ISA(cpu_fill)
void cpu_fill(void *to, const void *value, int64_t count, int64_t size);

#define cpu_copy_strided CPU_PER_ISA(cpu_copy_strided)
void cpu_copy_strided(void *to, int64_t to_stride, const void *from, int64_t stride, int64_t count,
                      int64_t size);

/* Whether an op that reads and writes this many bytes should write with cpu_stream: its output
 * would leave the cache before anything read it. */
static inline bool cpu_should_stream(int64_t bytes)
{
    return bytes >= (int64_t)32 << 20;
}

/* A memcpy that goes around the cache, and so does not read `to` first. The thread calls
 * cpu_stream_end before its task returns. */
#define cpu_stream CPU_PER_ISA(cpu_stream)
void cpu_stream(void *to, const void *from, int64_t bytes);

/* Asks for memory that will be read soon. It may lie outside any buffer. */
CPU_INLINE void cpu_prefetch(const void *from, int64_t bytes)
{
    for (int64_t i = 0; i < bytes; i += 64) {
        __builtin_prefetch((const char *)from + i, 0, 2);
    }
}

static inline void cpu_stream_end(void)
{
#ifdef __SSE2__
    __builtin_ia32_sfence();
#endif
}

#endif
