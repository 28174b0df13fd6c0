#include "word.h"
#include "files.h"
#include "utf8.h"

#include <stdlib.h>

bool token_list_add(token_list *list, int32_t token)
{
    int32_t *items = grow(list->items, &list->capacity, list->count + 1, sizeof *items);
    if (items) {
        list->items = items;
        items[list->count++] = token;
    }
    return items != NULL;
}

/* A part of the word, kept at the offset of its first byte. The next part lies at `end`, which is 0
 * once this one has merged into the part before it. */
typedef struct part {
    size_t before, end;
    int32_t token;
} part;

/* The two parts that reach from `start` to `end` could become one. */
typedef struct candidate {
    double rank;
    size_t start, end;
    int32_t merged;
} candidate;

typedef struct merger {
    const vocabulary *words;
    span word;
    part *parts;
    candidate
        *heap; /* each merge takes one and adds at most two, so two for each byte are enough */
    size_t waiting;
} merger;

static bool goes_first(const candidate *a, const candidate *b)
{
    return a->rank != b->rank ? a->rank < b->rank : a->start < b->start;
}

static void push(merger *self, candidate added)
{
    size_t at = self->waiting++;
    for (; at > 0 && goes_first(&added, &self->heap[(at - 1) / 2]); at = (at - 1) / 2) {
        self->heap[at] = self->heap[(at - 1) / 2];
    }
    self->heap[at] = added;
}

static candidate pop(merger *self)
{
    const candidate first = self->heap[0], last = self->heap[--self->waiting];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < self->waiting; at = child) {
        child +=
            child + 1 < self->waiting && goes_first(&self->heap[child + 1], &self->heap[child]);
        if (!goes_first(&self->heap[child], &last)) {
            break;
        }
        self->heap[at] = self->heap[child];
    }
    self->heap[at] = last;
    return first;
}

/* Notes what the part at `start` would make with the next. */
static void consider(merger *self, size_t start)
{
    const part *left = &self->parts[start];
    if (left->end == self->word.length) {
        return;
    }
    const part *right = &self->parts[left->end];
    if (self->words->scored) {
        const span both = {self->word.bytes + start, right->end - start};
        int32_t token = vocabulary_find(self->words, both);
        if (token != NO_TOKEN) {
            push(self, (candidate){-self->words->tokens[token].score, start, right->end, token});
        }
        return;
    }
    const merge *pair = vocabulary_merge(self->words, left->token, right->token);
    if (pair) {
        push(self, (candidate){pair->rank, start, right->end, pair->merged});
    }
}

static void cut_into_letters(merger *self)
{
    const span word = self->word;
    for (size_t at = 0, before = 0; at < word.length; before = at, at = self->parts[at].end) {
        if (self->words->alphabet == ALPHABET_BYTES) {
            int32_t token = self->words->of_byte[(unsigned char)word.bytes[at]];
            self->parts[at] = (part){before, at + 1, token};
        } else {
            const span letter = {word.bytes + at,
                                 utf8_first_size(word.bytes + at, word.length - at)};
            self->parts[at] =
                (part){before, at + letter.length, vocabulary_find(self->words, letter)};
        }
    }
}

static void merge_parts(merger *self)
{
    for (size_t at = 0; at < self->word.length; at = self->parts[at].end) {
        consider(self, at);
    }
    while (self->waiting > 0) {
        const candidate best = pop(self);
        part *left = &self->parts[best.start];
        if (left->end == 0 || left->end >= best.end || self->parts[left->end].end != best.end) {
            continue; /* one of the two has merged with another since */
        }
        self->parts[left->end].end = 0;
        left->end = best.end;
        left->token = best.merged;
        if (best.end < self->word.length) {
            self->parts[best.end].before = best.start;
        }
        if (best.start > 0) {
            consider(self, left->before);
        }
        consider(self, best.start);
    }
}

/* A letter without a token becomes the tokens of its bytes, or else the unknown token. */
static bool add_stranger(const tokenizer *rules, span letter, bool *after_unknown, token_list *out)
{
    const int32_t *of_byte = rules->words.of_byte;
    for (size_t i = 0; i < letter.length; i++) {
        const unsigned char byte = letter.bytes[i];
        if (of_byte[byte] != NO_TOKEN) {
            continue;
        }
        if (rules->unknown == NO_TOKEN) {
            return refuse("the text has the byte 0x%02X, for which the model has no token; remove "
                          "it, or save the text as UTF-8",
                          byte);
        }
        bool joins = *after_unknown && rules->joins_unknown;
        *after_unknown = true;
        return joins || token_list_add(out, rules->unknown);
    }
    *after_unknown = false;
    bool done = true;
    for (size_t i = 0; i < letter.length && done; i++) {
        done = token_list_add(out, of_byte[(unsigned char)letter.bytes[i]]);
    }
    return done;
}

static bool add_parts(const merger *self, const tokenizer *rules, token_list *out)
{
    bool done = true, after_unknown = false;
    for (size_t at = 0; at < self->word.length && done; at = self->parts[at].end) {
        const part *each = &self->parts[at];
        if (each->token == NO_TOKEN) {
            const span letter = {self->word.bytes + at, each->end - at};
            done = add_stranger(rules, letter, &after_unknown, out);
        } else {
            done = token_list_add(out, each->token);
            after_unknown = false;
        }
    }
    return done;
}

static bool find_whole(const vocabulary *words, span word, int32_t *token)
{
    if (words->alphabet == ALPHABET_CHARACTERS) {
        *token = vocabulary_find(words, word);
        return true;
    }
    char *spelling = allocate(word.length, 2);
    if (!spelling) {
        return false;
    }
    *token = vocabulary_find(words, (span){spelling, spell_bytes(word, spelling)});
    free(spelling);
    return true;
}

bool word_encode(const tokenizer *rules, span word, token_list *out)
{
    int32_t whole = NO_TOKEN;
    if (rules->takes_whole_words && !find_whole(&rules->words, word, &whole)) {
        return false;
    }
    if (whole != NO_TOKEN) {
        return token_list_add(out, whole);
    }
    merger self = {.words = &rules->words,
                   .word = word,
                   .parts = allocate(word.length, sizeof(part)),
                   .heap = allocate(word.length, 2 * sizeof(candidate))};
    bool done = self.parts && self.heap;
    if (done) {
        cut_into_letters(&self);
        merge_parts(&self);
        done = add_parts(&self, rules, out);
    }
    free(self.parts);
    free(self.heap);
    return done;
}
