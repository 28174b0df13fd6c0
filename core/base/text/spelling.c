#include "base/text/spelling.h"

#include <stdio.h>
#include <string.h>

/* Letters past this many do not change which word is nearest. */
enum { COMPARED = 63 };

char ascii_lower(char letter)
{
    if (letter >= 'A' && letter <= 'Z') {
        return (char)(letter - 'A' + 'a');
    }
    return letter;
}

bool same_word(const char *a, const char *b)
{
    for (; ascii_lower(*a) == ascii_lower(*b); a++, b++) {
        if (!*a) {
            return true;
        }
    }
    return false;
}

static unsigned char least(int a, int b)
{
    return (unsigned char)(a < b ? a : b);
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Another digit, or another letter in a very short word, usually makes a different word (conv3d and
 * conv2d, gpu and cpu), so it counts double. */
static int replacement_cost(char a, char b, size_t length)
{
    if (ascii_lower(a) == ascii_lower(b)) {
        return 0;
    }
    return length <= 3 || (is_digit(a) && is_digit(b)) ? 2 : 1;
}

/* Insertions, deletions, swaps of neighbours and most replacements each count as one. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, COMPARED);
    size_t columns = strnlen(b, COMPARED);
    unsigned char cost[COMPARED + 1][COMPARED + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (unsigned char)(i + j);
                continue;
            }
            int replace = replacement_cost(a[i - 1], b[j - 1], rows);
            cost[i][j] =
                least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + replace);
            if (i > 1 && j > 1 && ascii_lower(a[i - 1]) == ascii_lower(b[j - 2]) &&
                ascii_lower(a[i - 2]) == ascii_lower(b[j - 1])) {
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[rows][columns];
}

void nearest_offer(nearest_word *nearest, const char *candidate)
{
    size_t distance = edit_distance(nearest->word, candidate);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
        nearest->tied = false;
    } else if (distance == nearest->distance && strcmp(candidate, nearest->best) != 0) {
        nearest->tied = true;
    }
}

void nearest_offer_aliases(nearest_word *nearest, const char *candidate, const char *aliases)
{
    while (*aliases) {
        char alias[COMPARED + 1];
        size_t length = strcspn(aliases, " ");
        snprintf(alias, sizeof alias, "%.*s", (int)length, aliases);
        if (same_word(nearest->word, alias)) {
            *nearest = (nearest_word){.word = nearest->word, .best = candidate};
        }
        aliases += length + (aliases[length] == ' ');
    }
}

bool nearest_is_typo(const nearest_word *nearest)
{
    if (!nearest->best) {
        return false;
    }
    size_t length = strlen(nearest->word);
    if (length < 3) {
        return nearest->distance == 0;
    }
    bool is_long = length >= 7 || (length == 6 && strlen(nearest->best) >= 7);
    return nearest->distance <= (is_long ? 2U : 1U);
}

suggestion nearest_suggestion(const nearest_word *nearest)
{
    suggestion result = {""};
    if (nearest_is_typo(nearest) && !nearest->tied) {
        snprintf(result.text, sizeof result.text, "; did you mean '%.64s'?", nearest->best);
    }
    return result;
}
