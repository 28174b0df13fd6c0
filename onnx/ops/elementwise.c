#include "ops/mapping.h"

const op_mapping elementwise_mappings[] = {{0}};
