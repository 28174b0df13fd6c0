/* Whether writing to one tensor could change another. */
#ifndef CORE_OVERLAP_H
#define CORE_OVERLAP_H

#include <tenon/base.h>

/* For two tensors on one piece of hardware, of which either may be quantized, empty or a phantom.
 * False is certain. True may be too careful: it compares the ranges that the views span, and takes
 * a wrapped buffer that is no address to be another name for any buffer. */
bool tensors_may_overlap(const tn_tensor *a, const tn_tensor *b);

#endif
