#include "tokenizer.h"
#include "files.h"
#include "normalize.h"

#include <stdlib.h>
#include <string.h>

bool tokenizer_start(tokenizer *self, alphabet letters, int64_t size)
{
    *self = (tokenizer){.unknown = NO_TOKEN, .begin = NO_TOKEN};
    return vocabulary_start(&self->words, letters, size);
}

void tokenizer_release(tokenizer *self)
{
    for (size_t i = 0; i < self->added_count; i++) {
        free(self->added[i].text);
    }
    for (int i = 0; i < self->pattern_count; i++) {
        pcre2_code_free(self->patterns[i]);
    }
    free(self->added);
    vocabulary_release(&self->words);
}

bool tokenizer_add_pattern(tokenizer *self, const char *pattern)
{
    if (self->pattern_count == MOST_PATTERNS) {
        return refuse("expected at most %d pre-tokenizers", MOST_PATTERNS);
    }
    pcre2_code *compiled = pattern_compile(pattern);
    if (compiled) {
        self->patterns[self->pattern_count++] = compiled;
    }
    return compiled != NULL;
}

bool tokenizer_add_token(tokenizer *self, int64_t number, span text, added_token manner)
{
    if (!vocabulary_add_literal(&self->words, number, text)) {
        return false;
    }
    if (text.length == 0) {
        return true;
    }
    added_token *added =
        grow(self->added, &self->added_capacity, self->added_count + 1, sizeof *added);
    if (!added) {
        return false;
    }
    self->added = added;
    manner.number = (int32_t)number;
    manner.text =
        normalize(manner.normalized ? self->normalizer : (normalizer){0}, text, &manner.length);
    if (manner.text) {
        self->starts_added[(unsigned char)manner.text[0]] = true;
        added[self->added_count++] = manner;
    }
    return manner.text != NULL;
}

bool tokenizer_ends_at(const tokenizer *self, int32_t token)
{
    for (int i = 0; i < self->end_count; i++) {
        if (self->ends[i] == token) {
            return true;
        }
    }
    return false;
}

bool tokenizer_add_end(tokenizer *self, int32_t token)
{
    if (token == NO_TOKEN || tokenizer_ends_at(self, token)) {
        return true;
    }
    if (self->end_count == MOST_END_TOKENS) {
        return refuse("expected at most %d tokens that end a text", MOST_END_TOKENS);
    }
    self->ends[self->end_count++] = token;
    return true;
}

bool tokenizer_adds_space(const tokenizer *self)
{
    return self->normalizer.adds_space || self->prefix != PREFIX_NONE;
}

int32_t tokenizer_find(const tokenizer *self, const char *spelling)
{
    for (size_t i = 0; i < self->added_count; i++) {
        const span own = vocabulary_spelling(&self->words, self->added[i].number);
        if (own.length == strlen(spelling) && memcmp(own.bytes, spelling, own.length) == 0) {
            return self->added[i].number;
        }
    }
    return vocabulary_find(&self->words, span_of(spelling));
}
