#include "base/spelling.h"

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

/* Insertions, deletions, replacements and swaps of neighbours each count as one. */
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
            bool differs = ascii_lower(a[i - 1]) != ascii_lower(b[j - 1]);
            cost[i][j] =
                least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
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
    }
}
