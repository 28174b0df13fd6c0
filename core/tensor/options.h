/* Settling the device and the dtype of a new tensor. */
#ifndef CORE_OPTIONS_H
#define CORE_OPTIONS_H

#include <tenon/options.h>

/* Copies a program's options, which may be NULL, and fills in the device. Its failures name
 * `function`, unless they are an earlier call's. */
tn_status options_read(const tn_options *given, const char *function, tn_options *options);

/* Fills in the dtype, from the device's policy if `use_policy`, and checks it. `kind` is for
 * options that give neither. */
tn_status options_settle_dtype(tn_options *options, tn_kind kind, bool use_policy);

#endif
