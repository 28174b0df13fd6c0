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
    bool tied;        /* another candidate is just as near */
} nearest_word;

void nearest_offer(nearest_word *nearest, const char *candidate);

/* Makes `candidate` the best if the word is one of its other names, which spaces separate. */
void nearest_offer_aliases(nearest_word *nearest, const char *candidate, const char *aliases);

/* Whether the word is an alias of the best candidate, or so near to it that it is surely a typo. */
bool nearest_is_typo(const nearest_word *nearest);

typedef struct suggestion {
    char text[96];
} suggestion;

/* "; did you mean 'x'?" if the word is a typo for one candidate alone, and otherwise "". */
suggestion nearest_suggestion(const nearest_word *nearest);

#endif
