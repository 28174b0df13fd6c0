#include "tokenizer.h"
#include "files.h"
#include "utf8.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

/* Unicode's white space. PCRE2's own \s has U+180E too. */
#define SPACE "\\t-\\r\\x{85}\\p{Z}"

/* A contraction; letters, digits or other signs, with one space before them; or white space, less
 * the last if a word follows. Some part of it matches at any character. */
static const char WORD[] = "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+| ?[^" SPACE "\\p{L}\\p{N}]+"
                           "|[" SPACE "]+(?![^" SPACE "])|[" SPACE "]+";

typedef struct encoder {
    const vocabulary *words;
    pcre2_code *pattern;
    pcre2_match_data *match;
    const merge **pairs; /* what each token of a word makes with the next */
    int32_t *tokens;
    int64_t count;
} encoder;

/* Makes one merge everywhere in a word, from the left, and gives the word's new length. */
static size_t merge_all(encoder *self, int32_t *word, size_t length, const merge *chosen)
{
    size_t kept = 0;
    bool after_merge = false;
    for (size_t i = 0; i < length; i++, kept++) {
        bool merges = i + 1 < length && self->pairs[i] == chosen;
        word[kept] = merges ? chosen->merged : word[i];
        self->pairs[kept] = self->pairs[i];
        if (kept > 0 && (merges || after_merge)) {
            self->pairs[kept - 1] = vocabulary_merge(self->words, word[kept - 1], word[kept]);
        }
        after_merge = merges;
        i += merges;
    }
    return kept;
}

static void add_word(encoder *self, const char *bytes, size_t length)
{
    int32_t *word = self->tokens + self->count;
    for (size_t i = 0; i < length; i++) {
        word[i] = self->words->of_byte[(unsigned char)bytes[i]];
        if (i > 0) {
            self->pairs[i - 1] = vocabulary_merge(self->words, word[i - 1], word[i]);
        }
    }
    for (;;) {
        const merge *first = NULL;
        for (size_t i = 0; i + 1 < length; i++) {
            const merge *pair = self->pairs[i];
            first = pair && (!first || pair->rank < first->rank) ? pair : first;
        }
        if (!first) {
            break;
        }
        length = merge_all(self, word, length, first);
    }
    self->count += (int64_t)length;
}

static bool add_words(encoder *self, const char *text, size_t length)
{
    for (size_t at = 0, valid_end = 0; at < length;) {
        valid_end = at < valid_end ? valid_end : at + utf8_valid_length(text + at, length - at);
        size_t end = at + 1;
        if (at < valid_end) {
            int code = pcre2_match(self->pattern, (PCRE2_SPTR)text, valid_end, at,
                                   PCRE2_ANCHORED | PCRE2_NO_UTF_CHECK, self->match, NULL);
            if (code < 0) {
                return refuse("PCRE2 cannot split the text at byte %zu: error %d", at, code);
            }
            end = pcre2_get_ovector_pointer(self->match)[1];
        }
        add_word(self, text + at, end - at);
        at = end;
    }
    return true;
}

/* The special token is found first, so that no word runs into it. */
static bool add_text(encoder *self, const char *text, const char *end)
{
    const size_t size = strlen(END_OF_TEXT);
    for (const char *special; self->words->end_of_text >= 0 &&
                              (special = memmem(text, (size_t)(end - text), END_OF_TEXT, size));) {
        if (!add_words(self, text, (size_t)(special - text))) {
            return false;
        }
        self->tokens[self->count++] = self->words->end_of_text;
        text = special + size;
    }
    return add_words(self, text, (size_t)(end - text));
}

int32_t *tokenize(const vocabulary *words, const char *text, size_t length, int64_t *count)
{
    int code = 0;
    size_t offset = 0;
    encoder self = {
        .words = words,
        .pattern = pcre2_compile((PCRE2_SPTR)WORD, strlen(WORD), PCRE2_UTF, &code, &offset, NULL),
        .match = pcre2_match_data_create(1, NULL),
        .pairs = allocate(length, sizeof(merge *)),
        .tokens = allocate(length, sizeof(int32_t))};
    bool ready = (self.pattern && self.match) || refuse("PCRE2 lacks memory, or Unicode support");
    if (!ready || !self.pairs || !self.tokens || !add_text(&self, text, text + length)) {
        free(self.tokens);
        self.tokens = NULL;
    }
    free((void *)self.pairs);
    pcre2_match_data_free(self.match);
    pcre2_code_free(self.pattern);
    *count = self.count;
    return self.tokens;
}
