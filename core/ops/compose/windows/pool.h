/* The compositions of max_pool and avg_pool. A window's maximum or mean can be taken one axis at a
 * time. */
#ifndef CORE_COMPOSE_POOL_H
#define CORE_COMPOSE_POOL_H

#include "ops/request.h"

/* One 2-D pool takes the height and the width, and another the depth. */
tn_tensor *pool_by_pool2d(const op_request *request);

/* Folds the views that the taps meet, for a device or a window that the 2-D pools do not serve. */
tn_tensor *pool_by_taps(const op_request *request);

bool pool_is_dilated(const op_args *args);

#endif
