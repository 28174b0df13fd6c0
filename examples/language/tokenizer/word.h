/* Merging the bytes or characters of one word into tokens. */
#ifndef LANGUAGE_WORD_H
#define LANGUAGE_WORD_H

#include "tokenizer.h"

/* Tokens so far. Start with all zeros, and free `items`. */
typedef struct token_list {
    int32_t *items;
    size_t count, capacity;
} token_list;

bool token_list_add(token_list *list, int32_t token);

/* Adds the tokens of a word that is not empty. The time grows as n log n, because for SentencePiece
 * a whole text is one word. */
bool word_encode(const tokenizer *rules, span word, token_list *out);

#endif
