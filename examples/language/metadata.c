#include "metadata.h"
#include "files.h"

#include <inttypes.h>
#include <string.h>

static json_t *typed(const char *text)
{
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    if (json_is_number(value) || json_is_boolean(value)) {
        return value;
    }
    json_decref(value);
    return json_string(excerpt_of_text(text).text);
}

json_t *metadata_as_json(const tn_file *file, const char *prefix)
{
    json_t *object = json_object();
    for (int64_t i = 0; object && i < tn_file_metadata_count(file); i++) {
        tn_metadata pair = tn_file_metadata_at(file, i);
        if (strncmp(pair.key, prefix, strlen(prefix)) == 0 &&
            json_object_set_new_nocheck(object, pair.key, typed(pair.value)) != 0) {
            json_decref(object);
            object = NULL;
        }
    }
    if (!object) {
        tn_set_error(TN_ERR_OUT_OF_MEMORY, "no memory for the metadata");
    }
    return object;
}

bool metadata_array(const tn_file *file, const char *key, tn_dtype dtype, int64_t count,
                    tn_metadata_array *array)
{
    *array = (tn_metadata_array){.size = sizeof *array};
    if (tn_file_metadata_array(file, key, array) != TN_OK) {
        return false;
    }
    if (array->count < 0 || (array->count > 0 && array->dtype != dtype)) {
        return refuse("expected \"%s\" to be an array of %s", key,
                      dtype ? tn_dtype_name(dtype) : "strings");
    }
    return count < 0 || array->count == count ||
           refuse("expected \"%s\" to have %" PRId64 " elements, got %" PRId64, key, count,
                  array->count);
}
