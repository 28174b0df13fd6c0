/* How devices are named: BACKEND, BACKEND:INDEX or BACKEND:UUID, alone or in a list. */
#ifndef CORE_CONFIG_DEVICE_SPEC_H
#define CORE_CONFIG_DEVICE_SPEC_H

#include "base/arena.h"

#include <tenon/status.h>

enum { DEVICE_SPEC_MAX_NAMES = 256 };

/* All in lower case. */
typedef struct device_name {
    struct device_name *next;
    const char *text;    /* the whole name, without blanks */
    const char *backend; /* or "auto" */
    const char *which;   /* an index or a UUID; NULL for any device of the backend */
} device_name;

/* Each fails with TN_ERR_CONFIG, or for want of memory. */
tn_status backend_name_check(const char *name);
tn_status engine_name_check(const char *name); /* of an engine for collectives, or "auto" */
device_name *device_name_parse(arena *memory, const char *text);
device_name *device_spec_parse(arena *memory, const char *spec);

bool device_name_matches(const device_name *name, int32_t index, const char *uuid);

#endif
