/* Typed values from a GGUF file's metadata. A failure names the key. */
#ifndef LANGUAGE_METADATA_H
#define LANGUAGE_METADATA_H

#include <jansson.h>
#include <tenon/io.h>

/* The pairs whose keys start with `prefix`, as a JSON object with numbers, bools and strings, so
 * that the code which checks a config.json can check them too. The keys stay whole. */
json_t *metadata_as_json(const tn_file *file, const char *prefix);

/* The array under a key, which must hold `dtype`, or strings if that is TN_DTYPE_NONE. Unless
 * `count` is -1, it must have that many. */
bool metadata_array(const tn_file *file, const char *key, tn_dtype dtype, int64_t count,
                    tn_metadata_array *array);

#endif
