/* The compositions of conv and conv_transpose. */
#ifndef CORE_COMPOSE_CONV_H
#define CORE_COMPOSE_CONV_H

#include "ops/request.h"

/* The taps along the depth become channels, and its places become images of the batch. */
tn_tensor *conv_by_conv2d(const op_request *request);

/* For a device without conv2d: the product of the filters and a copy of every window. */
tn_tensor *conv_by_product(const op_request *request);

/* By conv2d_input_gradient. The taps along the depth become filters, and are added up after it. */
tn_tensor *conv_transpose_by_gradient(const op_request *request);

#endif
