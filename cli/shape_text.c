#include "shape_text.h"
#include "frame/output.h"

json_t *shape_json(int32_t rank, const int64_t *dims)
{
    json_t *shape = json_array();
    for (int32_t axis = 0; axis < rank; axis++) {
        json_array_append_new(shape, json_integer(dims[axis]));
    }
    return shape;
}

char *shape_text(int32_t rank, const int64_t *dims)
{
    json_t *shape = shape_json(rank, dims);
    char *text = must(json_dumps(shape, 0));
    json_decref(shape);
    return text;
}
