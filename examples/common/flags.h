/* An example's command line, read by a table that also gives its help. */
#ifndef EXAMPLES_FLAGS_H
#define EXAMPLES_FLAGS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct flag {
    const char *name, *operand, *help; /* "limit", "N", "only the first N" */
    /* Where the value goes: one of these. It stays as it is if the flag is not given. */
    const char **text;
    int64_t *count; /* 1 or more */
    double *real;   /* finite, and 0 or more */
    bool *given;    /* for a flag without an operand */
} flag;

typedef struct command_line {
    const char *program, *summary;
    flag flags[16];
} command_line;

/* Exits with 0 after --help, and with 2 after wrong usage. */
void flags_read(const command_line *line, int argc, char **argv);

/* Prints the usage on stderr, and exits with 2. */
_Noreturn void flags_refuse(const command_line *line);

#endif
