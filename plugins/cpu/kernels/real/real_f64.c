#define REAL_BITS 64
#include "real_kernels.h"

CPU_KERNEL_GROUP(real_f64, real_kernels)
