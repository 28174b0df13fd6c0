/* conv2d_int8 with one channel and a few filters to a group, which is too small a product. */
#ifndef CPU_INT8_DEPTHWISE_H
#define CPU_INT8_DEPTHWISE_H

#include "kernels/kernels.h"

/* For dense operands. It gives TN_DECLINED for any other convolution. */
#define int8_depthwise CPU_PER_ISA(int8_depthwise)
tn_status int8_depthwise(const tn_call *call);

#endif
