#include "vocabulary.h"
#include "files.h"

#define XXH_INLINE_ALL
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

span span_of(const char *text)
{
    return (span){text, strlen(text)};
}

static bool same(span a, span b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

/* ALPHABET_BYTES spells a byte as itself if that is visible in Latin-1. The others take the
 * characters from U+0100 in their order: first 0x00 to 0x20, then 0x7F to 0xA0, then 0xAD. */
static int letter_of(int byte)
{
    return byte <= ' '                    ? 0x100 + byte
           : byte >= 0x7F && byte <= 0xA0 ? 0x121 + byte - 0x7F
           : byte == 0xAD                 ? 0x143
                                          : byte;
}

/* The reverse, or -1. */
static int byte_of(int letter)
{
    int byte = letter < 0x100   ? letter
               : letter < 0x121 ? letter - 0x100
               : letter < 0x143 ? letter - 0x121 + 0x7F
                                : 0xAD;
    return letter_of(byte) == letter ? byte : -1;
}

size_t spell_bytes(span bytes, char *spelling)
{
    size_t length = 0;
    for (size_t i = 0; i < bytes.length; i++) {
        int letter = letter_of((unsigned char)bytes.bytes[i]);
        if (letter >= 0x80) {
            spelling[length++] = (char)(0xC0 | letter >> 6);
        }
        spelling[length++] = (char)(letter < 0x80 ? letter : 0x80 | (letter & 0x3F));
    }
    return length;
}

/* What is not in the alphabet stands for itself. */
static size_t unspell_bytes(span spelling, char *text)
{
    size_t length = 0;
    for (size_t i = 0; i < spelling.length; i++) {
        const char *at = spelling.bytes + i;
        bool is_pair = (*at & 0xE0) == 0xC0 && i + 1 < spelling.length;
        int byte = is_pair ? byte_of((*at & 0x1F) << 6 | (at[1] & 0x3F)) : -1;
        text[length++] = (char)(byte >= 0 ? byte : *at);
        i += byte >= 0;
    }
    return length;
}

/* The byte that a spelling such as <0x0A> names, or -1. */
static int named_byte(span spelling)
{
    const char *at = spelling.bytes;
    bool names_one = spelling.length == 6 && memcmp(at, "<0x", 3) == 0 && at[5] == '>' &&
                     isxdigit((unsigned char)at[3]) && isxdigit((unsigned char)at[4]);
    return names_one ? (int)strtol(at + 3, NULL, 16) : -1;
}

static size_t unspell_characters(span spelling, char *text)
{
    const span mark = span_of(SPACE_MARK);
    size_t length = 0;
    for (size_t i = 0; i < spelling.length; i++) {
        bool is_mark = i + mark.length <= spelling.length &&
                       same((span){spelling.bytes + i, mark.length}, mark);
        text[length++] = (char)(is_mark ? ' ' : spelling.bytes[i]);
        i += is_mark ? mark.length - 1 : 0;
    }
    return length;
}

span vocabulary_spelling(const vocabulary *self, int32_t token)
{
    return (span){self->spellings + self->tokens[token].offset, self->tokens[token].length};
}

size_t vocabulary_text(const vocabulary *self, int32_t token, char *text)
{
    const span spelling = vocabulary_spelling(self, token);
    if (self->tokens[token].literal) {
        memcpy(text, spelling.bytes, spelling.length);
        return spelling.length;
    }
    if (self->alphabet == ALPHABET_BYTES) {
        return unspell_bytes(spelling, text);
    }
    if (named_byte(spelling) >= 0) {
        *text = (char)named_byte(spelling);
        return 1;
    }
    return unspell_characters(spelling, text);
}

bool vocabulary_start(vocabulary *self, alphabet letters, int64_t size)
{
    *self = (vocabulary){.alphabet = letters, .size = size, .index_mask = 1};
    while (self->index_mask < 2 * (size_t)size) {
        self->index_mask = 2 * self->index_mask + 1;
    }
    memset(self->of_byte, NO_TOKEN, sizeof self->of_byte);
    self->tokens = allocate((size_t)size, sizeof *self->tokens);
    self->index = allocate(self->index_mask + 1, sizeof *self->index);
    self->spellings = grow(NULL, &self->spellings_capacity, 256, 1);
    return self->tokens && self->index && self->spellings;
}

void vocabulary_release(vocabulary *self)
{
    free(self->tokens);
    free(self->index);
    free(self->spellings);
    free(self->merges);
}

/* The place in the index that has this spelling, or the free one where it belongs. */
static int32_t *place_of(const vocabulary *self, span spelling)
{
    size_t at = XXH3_64bits(spelling.bytes, spelling.length) & self->index_mask;
    while (self->index[at] && !same(vocabulary_spelling(self, self->index[at] - 1), spelling)) {
        at = (at + 1) & self->index_mask;
    }
    return &self->index[at];
}

int32_t vocabulary_find(const vocabulary *self, span spelling)
{
    return *place_of(self, spelling) - 1;
}

/* Copies two parts to the free room after the spellings, and gives the copy. */
static span stage(vocabulary *self, span first, span second)
{
    const size_t length = first.length + second.length, end = self->spellings_length + length;
    if (end > UINT32_MAX) {
        tn_set_error(TN_ERR_FORMAT, "expected the tokens to have less than 4 GB of text");
        return (span){NULL, 0};
    }
    char *spellings = grow(self->spellings, &self->spellings_capacity, end, 1);
    if (!spellings) {
        return (span){NULL, 0};
    }
    self->spellings = spellings;
    memcpy(spellings + self->spellings_length, first.bytes, first.length);
    memcpy(spellings + end - second.length, second.bytes, second.length);
    return (span){spellings + self->spellings_length, length};
}

static bool define(vocabulary *self, int64_t number, span spelling)
{
    if (number < 0 || number >= self->size || self->tokens[number].defined) {
        return refuse("expected each token to have its own number below the model's %" PRId64
                      "; use the file that came with the model",
                      self->size);
    }
    if (!stage(self, spelling, span_of("")).bytes) {
        return false;
    }
    self->tokens[number] = (token_entry){.offset = (uint32_t)self->spellings_length,
                                         .length = (uint32_t)spelling.length,
                                         .defined = true};
    self->spellings_length += spelling.length;
    return true;
}

bool vocabulary_add(vocabulary *self, int64_t number, span spelling)
{
    if (!define(self, number, spelling)) {
        return false;
    }
    *place_of(self, spelling) = (int32_t)number + 1;
    char text[2] = "";
    int byte = -1;
    if (self->alphabet == ALPHABET_CHARACTERS) {
        byte = named_byte(spelling);
    } else if (spelling.length <= sizeof text && unspell_bytes(spelling, text) == 1) {
        byte = (unsigned char)text[0];
    }
    if (byte >= 0) {
        self->of_byte[byte] = (int32_t)number;
    }
    return true;
}

bool vocabulary_add_literal(vocabulary *self, int64_t number, span text)
{
    bool known = number >= 0 && number < self->size && self->tokens[number].defined &&
                 same(vocabulary_spelling(self, (int32_t)number), text);
    if (!known && !define(self, number, text)) {
        return false;
    }
    self->tokens[number].literal = true;
    return true;
}

bool vocabulary_add_merge(vocabulary *self, span left, span right)
{
    const span joined = stage(self, left, right);
    merge *merges = grow(self->merges, &self->merge_capacity, self->merge_count + 1, sizeof(merge));
    self->merges = merges ? merges : self->merges;
    if (!joined.bytes || !merges) {
        return false;
    }
    const merge next = {vocabulary_find(self, left), vocabulary_find(self, right),
                        vocabulary_find(self, joined), (int32_t)self->merge_count};
    if (!left.length || !right.length || next.left < 0 || next.right < 0 || next.merged < 0) {
        return refuse("expected two tokens of the vocabulary that make a third; use the files that "
                      "came with the model");
    }
    merges[self->merge_count++] = next;
    return true;
}

bool vocabulary_add_merge_line(vocabulary *self, span line)
{
    const char *space = memchr(line.bytes, ' ', line.length);
    if (!space) {
        return vocabulary_add_merge(self, line, span_of(""));
    }
    size_t before = (size_t)(space - line.bytes);
    return vocabulary_add_merge(self, (span){line.bytes, before},
                                (span){space + 1, line.length - before - 1});
}

static int by_pair(const void *first, const void *second)
{
    const merge *a = first, *b = second;
    return a->left != b->left ? a->left - b->left : a->right - b->right;
}

void vocabulary_finish(vocabulary *self)
{
    if (self->merges) {
        qsort(self->merges, self->merge_count, sizeof(merge), by_pair);
    }
}

const merge *vocabulary_merge(const vocabulary *self, int32_t left, int32_t right)
{
    const merge pair = {.left = left, .right = right};
    return self->merges ? bsearch(&pair, self->merges, self->merge_count, sizeof pair, by_pair)
                        : NULL;
}
