/* The methods of a convolution. */
#ifndef CPU_CONV2D_H
#define CPU_CONV2D_H

#include "kernels/image/window.h"
#include "kernels/parts.h"

/* Chooses among them. */
#define convolve CPU_PER_ISA(convolve)
tn_status convolve(const sliding *conv);

/* Whether its operands are bf16 or may be rounded to that, and the processor multiplies them. */
#define convolves_in_bf16 CPU_PER_ISA(convolves_in_bf16)
bool convolves_in_bf16(const sliding *conv);

#define convolve_directly CPU_PER_ISA(convolve_directly)
tn_status convolve_directly(const sliding *conv);

/* It declines a call that the direct method suits better. */
#define convolve_channels_last CPU_PER_ISA(convolve_channels_last)
tn_status convolve_channels_last(const sliding *conv);

/* It declines a call that it cannot speed up. It also declines, after writing, one whose result is
 * not finite, since it would turn infinities into NaNs. */
#define convolve_by_winograd CPU_PER_ISA(convolve_by_winograd)
tn_status convolve_by_winograd(const sliding *conv);

/* The gradient of a weight, if the convolution is depthwise. See weight_gradient.c. */
#define depthwise_weight_gradient CPU_PER_ISA(depthwise_weight_gradient)
tn_status depthwise_weight_gradient(const sliding *forward, char *gradient);

/* The same by Winograd's method, which declines as convolve_by_winograd does. */
#define winograd_weight_gradient CPU_PER_ISA(winograd_weight_gradient)
tn_status winograd_weight_gradient(const sliding *forward, char *gradient);

/* The convolution with the call's attributes and these operands, some of which may be gradients. */
#define convolution_of CPU_PER_ISA(convolution_of)
sliding convolution_of(const tn_call *call, const tn_operand *x, const tn_operand *weight,
                       const tn_operand *out);

/* Whether its groups are too thin for a matrix product. */
static inline bool is_depthwise(const sliding *conv)
{
    return conv->channels == 1 && conv->filters < 4;
}

#endif
