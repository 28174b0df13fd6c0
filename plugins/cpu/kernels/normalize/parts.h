/* A driver like that of lines.h, for lines too long to be copied whole. Each pass sees a line one
 * part at a time, in order, so every pass reads the input again. */
#ifndef CPU_PARTS_H
#define CPU_PARTS_H

#include "kernels/scratch.h"
#include "lines.h"

/* The length of every part but a line's last. */
enum { PART_LENGTH = 2048 };

/* Whether the lines of input 0 must be copied, and a full strip of them is too large for that. */
#define cpu_lines_need_parts CPU_PER_ISA(cpu_lines_need_parts)
bool cpu_lines_need_parts(const tn_call *call);

/* `passes` ends with NULL. A line's statistics start as `initial`, and last from part to part. Its
 * `in`, `out` and `scratch` are the same memory, which goes to output 0 after the last pass. */
#define cpu_each_line_in_parts CPU_PER_ISA(cpu_each_line_in_parts)
tn_status cpu_each_line_in_parts(const tn_call *call, const cpu_line_pass *passes,
                                 const cpu_line *initial);

#endif
