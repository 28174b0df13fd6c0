/* What the examples need from a terminal: counts in flags, a clock and a progress line. */
#ifndef EXAMPLES_CONSOLE_H
#define EXAMPLES_CONSOLE_H

#include <stdbool.h>
#include <stdint.h>

/* Reads a whole number of 1 or more, or says on stderr what is wrong with it. */
bool console_count(const char *program, const char *flag, const char *text, int64_t *count);

/* Seconds on a clock that never goes back. */
double console_seconds(void);

/* Rewrites one line on stderr, if that is a terminal. `done == total` wipes the line. */
void console_progress(const char *what, int64_t done, int64_t total);

#endif
