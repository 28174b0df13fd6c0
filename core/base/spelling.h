/* Comparing words in a way that no locale changes, and finding what a misspelt one meant. */
#ifndef CORE_SPELLING_H
#define CORE_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

char ascii_lower(char letter);

/* Equal but for the case of ASCII letters. */
bool same_word(const char *a, const char *b);

/* The nearest of the candidates offered so far. Start with {.word = the misspelt word}. */
typedef struct nearest_word {
    const char *word;
    const char *best; /* NULL before the first candidate */
    size_t distance;  /* the edits between the two */
} nearest_word;

void nearest_offer(nearest_word *nearest, const char *candidate);

#endif
