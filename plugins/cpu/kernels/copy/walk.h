/* A walk over operands of one shape, in two-dimensional patches that threads can share out.
 *
 * Operand 0 is the output, and a patch's columns follow its densest axis. The rows follow the axis
 * along which an input is denser than along the columns, if there is one. */
#ifndef CPU_WALK_H
#define CPU_WALK_H

#include "kernels/kernels.h"

#define WALK_OPERANDS 4

typedef struct cpu_walk {
    int32_t operand_count;
    bool transposed; /* some input is denser along the rows */
    int64_t rows, columns, patch_rows, patch_columns, patch_count;
    int64_t row_strides[WALK_OPERANDS], column_strides[WALK_OPERANDS]; /* in elements */
    int64_t sizes[WALK_OPERANDS];
    char *origins[WALK_OPERANDS];

    /* The grid of patches, fastest axis first: columns and rows in either order, then the others.
     */
    int32_t rank, column_place, row_place;
    int64_t steps[TN_MAX_RANK + 1];
    int64_t jumps[TN_MAX_RANK + 1][WALK_OPERANDS]; /* in bytes */
} cpu_walk;

typedef struct cpu_patch {
    char *data[WALK_OPERANDS];
    int64_t rows, columns;
    int64_t place[TN_MAX_RANK + 1];
} cpu_patch;

/* Chooses the axes, for the call's output and its inputs. */
#define cpu_walk_plan CPU_PER_ISA(cpu_walk_plan)
void cpu_walk_plan(cpu_walk *walk, const tn_call *call);

/* Then sets the size of a patch: at most `elements`, in `columns` columns if the rows fill it. The
 * next patch is the one below if `downwards`, and else the one beside. */
#define cpu_walk_cut CPU_PER_ISA(cpu_walk_cut)
void cpu_walk_cut(cpu_walk *walk, int64_t elements, int64_t columns, bool downwards);

#define cpu_walk_seek CPU_PER_ISA(cpu_walk_seek)
void cpu_walk_seek(const cpu_walk *walk, int64_t number, cpu_patch *patch);

/* After the last patch comes the first. */
#define cpu_walk_next CPU_PER_ISA(cpu_walk_next)
void cpu_walk_next(const cpu_walk *walk, cpu_patch *patch);

#endif
