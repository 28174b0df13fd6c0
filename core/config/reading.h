/* Applying one INI file or text to the config, whether it is the config file or a drop-in. */
#ifndef CORE_READING_H
#define CORE_READING_H

#include "config/config.h"

/* A key that a file sets twice. It is reported once `log` is known. */
typedef struct repeat {
    struct repeat *next;
    const char *key;
    config_origin origin;
    int32_t earlier_line;
} repeat;

typedef struct reading {
    config *settings;
    const tn_runtime_options *options;
    repeat *repeats;
    bool is_strict; /* whether a fault in a drop-in is an error too */
} reading;

/* Decides what the last failure means. In the config file it is an error, which this returns. In a
 * drop-in it is logged as a warning that ends with `consequence`, and the result is TN_OK. */
tn_status reading_tolerate(const reading *state, source_rank rank, const char *consequence);

/* Reads the file at `path`. If `text` is given, it is read instead, and `path` only names it. */
tn_status reading_add_file(reading *state, const char *path, const char *text, source_rank rank);

#endif
