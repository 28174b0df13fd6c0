/* What the files that read and write safetensors share. */
#ifndef IO_SAFETENSORS_H
#define IO_SAFETENSORS_H

#include "cursor.h"
#include "file.h"

#include <jansson.h>
#include <tenon/status.h>

#define SAFETENSORS_METADATA "__metadata__"

/* Refuses a header with too many tensors or metadata pairs, without parsing it. */
tn_status safetensors_check_counts(cursor text);
tn_status safetensors_refuse_count(tn_status status);

/* TN_OK if there is memory to parse the string that comes next. */
tn_status safetensors_check_room(cursor text);

/* Copies an array of whole numbers that are not negative; false for anything else. */
bool safetensors_read_sizes(const json_t *array, int64_t *sizes);

#endif
