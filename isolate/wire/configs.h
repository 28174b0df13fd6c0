/* The effective config as words. The helper reads no file and no variable, since those may have
 * changed, and gets each value with its meaning and its origin. */
#ifndef ISOLATE_CONFIGS_H
#define ISOLATE_CONFIGS_H

#include "isolate/internals.h"
#include "isolate/wire/words.h"

void put_config(writer *to, const config *settings);

/* Replaces the sections of `settings`. They borrow their texts from the message. Lists of names are
 * left out, so a runtime on these settings isolates nothing. False for want of memory. */
bool get_config(reader *from, config *settings);

#endif
