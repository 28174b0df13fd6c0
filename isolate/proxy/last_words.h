/* Saying what became of a helper, from what it left in the shared memory. That may be anything. */
#ifndef ISOLATE_LAST_WORDS_H
#define ISOLATE_LAST_WORDS_H

#include "isolate/wire/protocol.h"

typedef struct phrase {
    char text[256];
} phrase;

/* As in "while it ran add". */
phrase describe_activity(const control *shared);

/* As in "was killed by SIGSEGV (signal 11)", for the `ending` of a process. */
phrase describe_ending(uint32_t ending);

#endif
