/* GPT-2's tokenizer: a pattern splits the text into words, and merges join each word's bytes. */
#ifndef GPT2_TOKENIZER_H
#define GPT2_TOKENIZER_H

#include "vocabulary.h"

/* Gives the tokens of any bytes, for the caller to free, or NULL. A byte that is not valid UTF-8 is
 * a token by itself. */
int32_t *tokenize(const vocabulary *words, const char *text, size_t length, int64_t *count);

#endif
