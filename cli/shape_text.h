/* A shape, as `inspect` and `op` show it. */
#ifndef CLI_SHAPE_TEXT_H
#define CLI_SHAPE_TEXT_H

#include <jansson.h>
#include <stdint.h>

/* A new array of ints. */
json_t *shape_json(int32_t rank, const int64_t *dims);

/* "[2, 3]", to be freed. */
char *shape_text(int32_t rank, const int64_t *dims);

#endif
