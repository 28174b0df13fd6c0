/* The memory of handles, which each thread reuses so that a warm op needs no malloc. */
#ifndef CORE_SPARES_H
#define CORE_SPARES_H

#include <tenon/base.h>

/* Unset memory for one handle, or NULL. */
tn_tensor *spare_take(void);

/* Takes it back, on any thread. */
void spare_put(tn_tensor *tensor);

#endif
