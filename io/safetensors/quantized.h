/* A quantized tensor NAME is stored in safetensors as two plain ones, NAME (its values) and
 * NAME.scales, and a metadata pair such as
 *
 *     "tenon.quantized.NAME": "{\"scheme\":\"q4\",\"axis\":1,\"block\":32,\"shape\":[3,50]}"
 *
 * For a scheme whose values are codes, the JSON also has their "bits".
 */
#ifndef IO_QUANTIZED_H
#define IO_QUANTIZED_H

#include "file.h"
#include "saving/writers.h"

#define QUANTIZED_KEY_PREFIX "tenon.quantized."
#define QUANTIZED_SCALES_SUFFIX ".scales"

/* Replaces those three, in a file that has its indices, with one entry. */
tn_status quantized_join_entries(tn_file *file);

/* As safetensors_write, for contents that may have quantized tensors. */
tn_status quantized_write(draft *file, const char *path, const contents *what);

#endif
