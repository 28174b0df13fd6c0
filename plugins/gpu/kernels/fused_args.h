/* A fused chain of elementwise ops, as a program for the small machine in fused.cu. It travels in
 * the kernel's arguments. This file is compiled as C, CUDA and HIP. */
#ifndef GPU_FUSED_ARGS_H
#define GPU_FUSED_ARGS_H

#include "args.h"

enum {
    GPU_FUSED_REGISTERS = 6, /* 48 KiB of shared memory, the most that a kernel may declare */
    GPU_FUSED_PRELOADED = 4, /* the most operands that are loaded before the first step */
    GPU_FUSED_OPERANDS = 16,
    GPU_FUSED_STEPS = 64
};

/* Where a step finds a value, or leaves one. A number below these is a register. */
enum {
    GPU_SLOT_NONE = GPU_FUSED_REGISTERS,
    GPU_SLOT_LATEST, /* the result of the step before */
    GPU_SLOT_IMMEDIATE
};

typedef enum gpu_step_kind {
    GPU_STEP_ARITHMETIC, /* These four are the kernels of their names, with `op` and `flag`. */
    GPU_STEP_COMMON,
    GPU_STEP_RARE,
    GPU_STEP_COMPARE,
    GPU_STEP_CAST,      /* to the dtype `op` */
    GPU_STEP_CONDITION, /* notes which of `first` are true, and passes `first` on */
    GPU_STEP_SELECT,    /* `first` where that condition was true, else `second` */
    GPU_STEP_LOAD,      /* operand number `op` */
    GPU_STEP_STORE      /* `first` to operand number `op`, and passes it on */
} gpu_step_kind;

#ifndef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic warning "-Wpadded"
#endif

/* A value is the bits of its dtype, with zeros above them. So every step rounds as its op would by
 * itself. An immediate of the first four kinds is f32 beside f16 and bf16. */
typedef struct gpu_step {
    uint64_t immediate;
    uint8_t kind, op, flag;
    uint8_t dtype, bits;   /* of the inputs; a cast's `flag` is the bits of its result */
    uint8_t first, second; /* slots */
    uint8_t keep;          /* the register that gets the result too, or GPU_SLOT_NONE */
} gpu_step;

typedef enum gpu_access {
    GPU_ACCESS_STRIDED,
    GPU_ACCESS_DENSE,  /* contiguous and aligned, in the order of the chunks */
    GPU_ACCESS_UNIFORM /* one element stands for all */
} gpu_access;

typedef struct gpu_fused_operand {
    void *data;
    int32_t bits, access;
    int64_t strides[GPU_WALK_RANK];
} gpu_fused_operand;

typedef struct gpu_fused_args {
    gpu_walk walk;     /* its origins and strides are unused */
    int32_t preloaded; /* so many operands start out in the registers of their numbers */
    int32_t step_count;
    gpu_fused_operand operands[GPU_FUSED_OPERANDS];
    gpu_step steps[GPU_FUSED_STEPS];
} gpu_fused_args;

#ifndef __cplusplus
#pragma GCC diagnostic pop
#endif

#endif
