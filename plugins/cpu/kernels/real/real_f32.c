#define REAL_BITS 32
#include "real_kernels.h"

CPU_KERNEL_GROUP(real_f32, real_kernels)
