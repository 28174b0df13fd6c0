/* Cuts a batch of products into pieces for the pool. The cut depends on the sizes and the thread
 * count alone, so every run gives the same bits. */
#ifndef CPU_GRID_H
#define CPU_GRID_H

#include "span.h"

typedef struct grid {
    int64_t m, n;
    int64_t rows, columns; /* of a whole piece */
    int64_t down, across;  /* pieces of one product */
    int64_t count, grain;  /* for cpu_parallel_for */
} grid;

typedef struct piece {
    int64_t batch, row, rows, column, columns;
} piece;

/* What it costs a piece to read each element of its rows of a, and of its columns of b. Reading in
 * place or copying is 1, and transposing about 4. */
typedef struct read_costs {
    int64_t a, b;
} read_costs;

#define grid_cut CPU_PER_ISA(grid_cut)
grid grid_cut(const product *p, int64_t batches, int64_t threads, read_costs costs);

#define grid_piece CPU_PER_ISA(grid_piece)
piece grid_piece(const grid *g, int64_t index);

/* The part of its batch's product that a piece is. */
static inline product piece_of(product p, piece part)
{
    p.a = matrix_from(p.a, p.dtype, part.row, 0);
    p.b = matrix_from(p.b, dtype_of_b(&p), 0, part.column);
    p.c = (char *)p.c + (part.row * p.c_stride + part.column) * cpu_dtype_size(p.dtype);
    p.m = part.rows;
    p.n = part.columns;
    return p;
}

#endif
