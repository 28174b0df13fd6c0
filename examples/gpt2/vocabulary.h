/* What a byte-level BPE tokenizer has learned: vocab.json and merges.txt. */
#ifndef GPT2_VOCABULARY_H
#define GPT2_VOCABULARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define END_OF_TEXT "<|endoftext|>"

typedef struct token_bytes {
    char *bytes;
    size_t length;
} token_bytes;

/* Two tokens that become one. A merge of a lower rank is made first. */
typedef struct merge {
    int32_t left, right, merged;
    size_t rank;
} merge;

typedef struct vocabulary {
    token_bytes *tokens; /* by number; one that the file skips is empty */
    int64_t size;
    int32_t of_byte[256];
    int32_t end_of_text; /* or -1 */
    merge *merges;
    size_t merge_count;
} vocabulary;

/* `size` is the model's count of tokens. Release the vocabulary after a failure too. */
bool vocabulary_read(vocabulary *self, const char *folder, int64_t size);
void vocabulary_release(vocabulary *self);

/* NULL if the two do not merge. */
const merge *vocabulary_merge(const vocabulary *self, int32_t left, int32_t right);

#endif
