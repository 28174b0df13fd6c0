/* The stages from a text to its words, which tokenizer.h lists. */
#include "files.h"
#include "normalize.h"
#include "utf8.h"
#include "word.h"

#include <stdlib.h>
#include <string.h>

typedef struct encoder {
    const tokenizer *rules;
    pcre2_match_data *match;
    token_list tokens;
} encoder;

static span between(span text, size_t start, size_t end)
{
    return (span){text.bytes + start, end - start};
}

/* Cuts valid UTF-8 by the patterns from `stage` on. Both the matches and what lies between them are
 * words. */
static bool add_words(encoder *self, int stage, span text)
{
    if (stage == self->rules->pattern_count) {
        return text.length == 0 || word_encode(self->rules, text, &self->tokens);
    }
    for (size_t at = 0; at < text.length;) {
        int code = pcre2_match(self->rules->patterns[stage], (PCRE2_SPTR)text.bytes, text.length,
                               at, PCRE2_NOTEMPTY | PCRE2_NO_UTF_CHECK, self->match, NULL);
        if (code < 0 && code != PCRE2_ERROR_NOMATCH) {
            return refuse("PCRE2 cannot split the text into words: error %d", code);
        }
        const size_t *found = pcre2_get_ovector_pointer(self->match);
        size_t start = code < 0 ? text.length : found[0], end = code < 0 ? text.length : found[1];
        if (!add_words(self, stage + 1, between(text, at, start)) ||
            !add_words(self, stage + 1, between(text, start, end))) {
            return false;
        }
        at = end;
    }
    return true;
}

static bool add_any_bytes(encoder *self, span text)
{
    bool done = true;
    for (size_t at = 0; at < text.length && done; at++) {
        size_t end = at + utf8_valid_length(text.bytes + at, text.length - at);
        done = add_words(self, 0, between(text, at, end)) &&
               (end == text.length ||
                word_encode(self->rules, between(text, end, end + 1), &self->tokens));
        at = end;
    }
    return done;
}

static bool starts_with(span text, span start)
{
    return text.length >= start.length && memcmp(text.bytes, start.bytes, start.length) == 0;
}

/* Stage 3, for a part without added tokens. */
static bool add_plain_part(encoder *self, span text, bool is_first)
{
    const tokenizer *rules = self->rules;
    if (!rules->marks_spaces) {
        return add_any_bytes(self, text);
    }
    bool wants_space =
        rules->prefix == PREFIX_EACH_PART || (rules->prefix == PREFIX_FIRST_PART && is_first);
    bool has_space = starts_with(text, span_of(" ")) || starts_with(text, span_of(SPACE_MARK));
    const normalizer how = {.adds_space = wants_space && !has_space, .marks_spaces = true};
    size_t length = 0;
    char *marked = normalize(how, text, &length);
    bool done = marked && add_any_bytes(self, (span){marked, length});
    free(marked);
    return done;
}

/* The longest added token of one stage with which the text starts, or NULL. */
static const added_token *added_token_at(const tokenizer *rules, span text, bool normalized)
{
    const added_token *longest = NULL;
    if (!rules->starts_added[(unsigned char)text.bytes[0]]) {
        return NULL;
    }
    for (const added_token *each = rules->added; each < rules->added + rules->added_count; each++) {
        if (each->normalized == normalized && (!longest || each->length > longest->length) &&
            starts_with(text, (span){each->text, each->length})) {
            longest = each;
        }
    }
    return longest;
}

typedef bool (*part_encoder)(encoder *self, span text, bool is_first);

/* Cuts out the added tokens of one stage, and hands the parts between them to the next stage. */
static bool add_around_tokens(encoder *self, span text, bool is_first, bool normalized,
                              part_encoder next_stage)
{
    size_t start = 0;
    for (size_t at = 0; at < text.length;) {
        const added_token *found =
            added_token_at(self->rules, between(text, at, text.length), normalized);
        if (!found) {
            at++;
            continue;
        }
        span before = between(text, start, at);
        before.length -= found->strips_left ? utf8_trailing_space(before.bytes, before.length) : 0;
        if (!next_stage(self, before, is_first && start == 0) ||
            !token_list_add(&self->tokens, found->number)) {
            return false;
        }
        at += found->length;
        at += found->strips_right ? utf8_leading_space(text.bytes + at, text.length - at) : 0;
        start = at;
    }
    return next_stage(self, between(text, start, text.length), is_first && start == 0);
}

/* Stage 2. */
static bool add_raw_part(encoder *self, span text, bool is_first)
{
    size_t length = 0;
    char *changed = normalize(self->rules->normalizer, text, &length);
    bool done =
        changed && add_around_tokens(self, (span){changed, length}, is_first, true, add_plain_part);
    free(changed);
    return done;
}

int32_t *tokenizer_encode(const tokenizer *self, span text, int64_t *count)
{
    encoder work = {.rules = self, .match = pcre2_match_data_create(1, NULL)};
    work.tokens.items = grow(NULL, &work.tokens.capacity, 1, sizeof(int32_t));
    bool done = work.tokens.items && (work.match || refuse("PCRE2 lacks memory")) &&
                (!self->adds_begin || token_list_add(&work.tokens, self->begin)) &&
                add_around_tokens(&work, text, true, false, add_raw_part);
    pcre2_match_data_free(work.match);
    if (!done) {
        free(work.tokens.items);
        return NULL;
    }
    *count = (int64_t)work.tokens.count;
    return work.tokens.items;
}
