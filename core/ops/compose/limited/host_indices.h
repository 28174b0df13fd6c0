/* Compositions that read an op's indices, length, positions or seed on the host, and leave its
 * other operands on the device. They serve where no kernel can be given those ints. */
#ifndef CORE_COMPOSE_HOST_INDICES_H
#define CORE_COMPOSE_HOST_INDICES_H

#include "ops/compose/compositions.h"

/* It ends with a row of zeros. */
extern const composition host_index_compositions[];

#endif
