/* The changes that a tokenizer makes to a text before it cuts it into words. */
#ifndef LANGUAGE_NORMALIZE_H
#define LANGUAGE_NORMALIZE_H

#include "tokenizer.h"

/* Refuses the form NFC if this build cannot make it. */
bool normalize_can_compose(void);

/* Gives the changed text for the caller to free, or NULL. Bytes that are not valid UTF-8 stay. */
char *normalize(normalizer how, span text, size_t *length);

#endif
