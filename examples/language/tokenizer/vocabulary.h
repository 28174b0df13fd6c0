/* What a BPE tokenizer has learned: its tokens, and which two of them make a third. */
#ifndef LANGUAGE_VOCABULARY_H
#define LANGUAGE_VOCABULARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_TOKENS = 1 << 24, NO_TOKEN = -1 };

/* Borrowed bytes. */
typedef struct span {
    const char *bytes;
    size_t length;
} span;

span span_of(const char *text);

/* SentencePiece spells a space with this character. */
#define SPACE_MARK "\xE2\x96\x81"

/* How the files spell a token. */
typedef enum alphabet {
    ALPHABET_BYTES,     /* GPT-2's, with a visible character for each byte */
    ALPHABET_CHARACTERS /* SentencePiece's: the text itself, or <0x0A> for a byte */
} alphabet;

typedef struct token_entry {
    uint32_t offset, length; /* of its spelling */
    float score;             /* in a vocabulary that has scores in place of merges */
    bool defined;            /* one that the files skip has no text */
    bool literal;            /* its spelling is its text, and is not in the alphabet */
} token_entry;

/* Two tokens that become one. A merge of a lower rank is made first. */
typedef struct merge {
    int32_t left, right, merged, rank;
} merge;

typedef struct vocabulary {
    alphabet alphabet;
    bool scored; /* two neighbours merge if they spell a token, and the highest score goes first */
    int64_t size;
    token_entry *tokens;
    int32_t of_byte[256]; /* or NO_TOKEN */

    char *spellings;
    size_t spellings_length, spellings_capacity;
    int32_t *index; /* a hash table of token numbers plus one, by spelling */
    size_t index_mask;
    merge *merges;
    size_t merge_count, merge_capacity;
} vocabulary;

/* `size` is the model's count of tokens. Release the vocabulary after a failure too. */
bool vocabulary_start(vocabulary *self, alphabet letters, int64_t size);
void vocabulary_release(vocabulary *self);

/* Defines a token whose number is still free. */
bool vocabulary_add(vocabulary *self, int64_t number, span spelling);

/* Defines a token that stands for exactly this text, or makes one that is defined do so. */
bool vocabulary_add_literal(vocabulary *self, int64_t number, span text);

/* Adds the next merge, as its two parts or as a line with a space between them. */
bool vocabulary_add_merge(vocabulary *self, span left, span right);
bool vocabulary_add_merge_line(vocabulary *self, span line);

/* Ends the adding. */
void vocabulary_finish(vocabulary *self);

/* The token with this spelling, or NO_TOKEN. Those that were added as literals are not found. */
int32_t vocabulary_find(const vocabulary *self, span spelling);

/* NULL if the two do not merge. */
const merge *vocabulary_merge(const vocabulary *self, int32_t left, int32_t right);

span vocabulary_spelling(const vocabulary *self, int32_t token);

/* Writes a token's text, which is never longer than its spelling, and gives its length. */
size_t vocabulary_text(const vocabulary *self, int32_t token, char *text);

/* Writes bytes in ALPHABET_BYTES, which takes up to two for each, and gives the length. */
size_t spell_bytes(span bytes, char *spelling);

#endif
