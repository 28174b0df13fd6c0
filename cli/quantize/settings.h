/* What `tenon quantize` was asked to do, checked before any tensor is read. */
#ifndef CLI_QUANTIZE_SETTINGS_H
#define CLI_QUANTIZE_SETTINGS_H

#include "frame/command.h"

#include <tenon/io.h>

typedef struct settings {
    const arguments *given;
    const char *input, *output;
    tn_quantization format;
    tn_device *device;
} settings;

/* Each returns an exit status, and has reported a failure. */
int settings_parse(const arguments *given, settings *asked);

/* Sets the device, and fills in the format's defaults, which the core knows. */
int settings_complete(settings *asked, tn_device *device);

/* Refuses a tensor that cannot be read, a pattern that matches nothing, and an output that is one
 * of the input's files or has no folder. */
int settings_check_files(const settings *asked, const tn_file *file);

/* Whether a --keep pattern matches the name. */
bool settings_keep(const settings *asked, const char *name);

#endif
