/* The kinds of value that a key can have. A failure is TN_ERR_CONFIG, says what was expected and
 * what came, and leaves `*value` alone. */
#ifndef CORE_CONFIG_VALUE_H
#define CORE_CONFIG_VALUE_H

#include <tenon/dtype.h>

/* One of `choices`, which ends with NULL, in any letter case. `what` is "value", "key" or such. */
tn_status value_choice(const char *what, const char *text, const char *const *choices,
                       int32_t *value);

/* "a, b or c". */
typedef struct choice_list {
    char text[400];
} choice_list;

choice_list value_list_choices(const char *const *choices);

tn_status value_bool(const char *text, bool *value);
bool value_is_bool(const char *text);
tn_status value_int(const char *text, int64_t min, int64_t max, int64_t *value);

/* A number of bytes such as "8GiB" or "1.5 GB"; "none" is 0. */
tn_status value_bytes(const char *text, uint64_t *value);

tn_status value_dtype(const char *text, tn_kind kind, tn_dtype *value);

#endif
