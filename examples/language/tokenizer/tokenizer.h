/* A BPE tokenizer, byte-level or in SentencePiece's manner. A text goes through these stages:
 *
 *   1. The added tokens, such as <|endoftext|>, are cut out of it.
 *   2. Each part that is left is normalized, and the added tokens that ask for it are cut out then.
 *   3. Patterns cut the rest into words.
 *   4. Each word's bytes or characters are merged into tokens.
 */
#ifndef LANGUAGE_TOKENIZER_H
#define LANGUAGE_TOKENIZER_H

#include "pattern.h"
#include "vocabulary.h"

#include <tenon/io.h>

enum { MOST_PATTERNS = 8, MOST_END_TOKENS = 16 };

#define END_OF_TEXT "<|endoftext|>"

typedef struct normalizer {
    bool composes;     /* to Unicode's form NFC */
    bool adds_space;   /* before a text that is not empty */
    bool marks_spaces; /* as SPACE_MARK */
} normalizer;

/* Which parts get a SPACE_MARK before them in stage 3, unless they start with one. */
typedef enum space_prefix { PREFIX_NONE, PREFIX_FIRST_PART, PREFIX_EACH_PART } space_prefix;

typedef struct added_token {
    int32_t number;
    bool normalized;                /* it is looked for in stage 2 */
    bool strips_left, strips_right; /* it takes the white space beside it */
    char *text;                     /* as it is looked for */
    size_t length;
} added_token;

typedef struct tokenizer {
    vocabulary words;
    added_token *added;
    size_t added_count, added_capacity;
    bool starts_added[256];

    normalizer normalizer;
    bool marks_spaces; /* in stage 3 */
    space_prefix prefix;
    pcre2_code *patterns[MOST_PATTERNS]; /* each cuts what the one before it gave */
    int pattern_count;
    bool takes_whole_words; /* a word that is a token is not merged from its parts */

    int32_t unknown;    /* for a character that it cannot spell, or NO_TOKEN */
    bool joins_unknown; /* a run of such characters is one token */
    int32_t begin;      /* what a new text starts with, or NO_TOKEN */
    bool adds_begin;    /* it goes before every text, and not only in place of an empty one */
    int32_t ends[MOST_END_TOKENS];
    int end_count;
} tokenizer;

/* Each reads a tokenizer for a model with `size` tokens. Release it after a failure too. The first
 * takes a folder's vocab.json and merges.txt, and the second its tokenizer.json, with the special
 * tokens that its other JSON files name. */
bool tokenizer_from_gpt2_files(tokenizer *self, const char *folder, int64_t size);
bool tokenizer_from_json(tokenizer *self, const char *folder, int64_t size);
bool tokenizer_from_gguf(tokenizer *self, const tn_file *file, int64_t size);

/* One that is all zeros may be released too. */
void tokenizer_release(tokenizer *self);

/* Gives the tokens of any bytes, for the caller to free, or NULL. A byte that is not valid UTF-8 is
 * a word by itself. */
int32_t *tokenizer_encode(const tokenizer *self, span text, int64_t *count);

/* Whether a model that gives this token has ended its text. */
bool tokenizer_ends_at(const tokenizer *self, int32_t token);

/* Whether encoding puts a space before a text, which is then no part of it. */
bool tokenizer_adds_space(const tokenizer *self);

/* The rest is for the readers. An added token comes after the normalizer is set. */
bool tokenizer_start(tokenizer *self, alphabet letters, int64_t size);
bool tokenizer_add_pattern(tokenizer *self, const char *pattern);
bool tokenizer_add_token(tokenizer *self, int64_t number, span text, added_token manner);
bool tokenizer_add_end(tokenizer *self, int32_t token);

/* The added or ordinary token with this spelling, or NO_TOKEN. */
int32_t tokenizer_find(const tokenizer *self, const char *spelling);

#endif
