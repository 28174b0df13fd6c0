/* What the host passes to the kernels. It is compiled both as C and as OpenCL C. */
#ifndef OPENCL_ARGUMENTS_H
#define OPENCL_ARGUMENTS_H

#ifdef __OPENCL_VERSION__
typedef long cl_long;
typedef int cl_int;
typedef float cl_float;
#else
#include <CL/cl.h>
#endif

#define MAX_RANK 16
#define MAX_OPERANDS 4

/* Every launch has this many work-items in a group, which all devices allow. With one size, a
 * driver that compiles a kernel for each size does so once. */
#define GROUP_SIZE 64

/* Operand 0 is the output, and the inputs follow. */
typedef struct operand_arguments {
    cl_long offset, strides[MAX_RANK];
    cl_long immediate; /* its bits, if it is one */
    cl_int is_immediate, dtype, bytes, unused;
} operand_arguments;

typedef struct arguments {
    cl_long count, dims[MAX_RANK]; /* of the output */
    cl_long along, step;           /* the size and the stride of the axis that an op works along */
    cl_long span;                  /* the length of one part of that axis */
    cl_int op, rank, lanes;
    cl_float factor; /* leaky_relu's slope; what a sum is divided by */
    operand_arguments operands[MAX_OPERANDS];
} arguments;

#endif
