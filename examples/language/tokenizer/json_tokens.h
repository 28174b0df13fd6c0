/* Tokens and their numbers in JSON values, for the readers of tokenizers. */
#ifndef LANGUAGE_JSON_TOKENS_H
#define LANGUAGE_JSON_TOKENS_H

#include "vocabulary.h"

#include <jansson.h>

/* Adds the tokens of an object that maps spellings to numbers. */
bool vocabulary_add_all(vocabulary *self, json_t *numbers);

/* Reads a number below the vocabulary's size. `key` names it in the message. */
bool vocabulary_read_number(const vocabulary *self, const json_t *value, const char *key,
                            int32_t *token);

#endif
