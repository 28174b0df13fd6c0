/* What a command of `tenon` is, and what it is given. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <tenon/tenon.h>

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
enum { EXIT_USAGE = 2 };

typedef struct flag {
    const char *name;  /* "--seed" */
    const char *alias; /* "-s", or NULL */
    const char *value; /* "N", as the help calls its value; NULL for a switch */
    const char *help;
} flag;

typedef struct given_flag {
    const flag *flag;
    const char *value; /* "" for a switch */
} given_flag;

typedef struct arguments {
    const struct command *command;
    const char *config, *device, *precision; /* the global flags, or NULL */
    bool json;
    const char **operands;
    int operand_count;
    given_flag *flags; /* all of them, in order */
    int flag_count;
} arguments;

typedef struct command {
    const char *name;
    const char *operands; /* as the help shows them, or NULL */
    int min_operands, max_operands;
    const char *summary; /* one line, in lower case */
    const char *details; /* wrapped paragraphs for --help, or NULL */
    const flag *flags;   /* ends with {0}; or NULL */
    /* Writes results to stdout and messages to stderr, and returns the exit status. */
    int (*run)(const arguments *given);
} command;

/* The value that the flag of this long name was given last, or NULL. */
const char *flag_value(const arguments *given, const char *name);

/* Each leaves `*value` alone if the flag is absent, and gives false after reporting wrong usage. */
bool flag_count(const arguments *given, const char *name, uint64_t min, uint64_t max,
                uint64_t *value);
bool flag_seconds(const arguments *given, const char *name, double *value);

/* Reports wrong usage, points to the help, and returns EXIT_USAGE. */
int usage_error(const arguments *given, const char *format, ...) TN_PRINTF(2);

/* Opens the runtime that the global flags describe, with `count` more overrides; NULL with
 * Tenon's error. */
tn_runtime *open_runtime_with(const arguments *given, const tn_config_entry *overrides, int count);
tn_runtime *open_runtime(const arguments *given);

/* Runs `work` with that runtime, or reports why it does not open. Returns the exit status. */
int with_runtime(const arguments *given, int (*work)(const arguments *given, tn_runtime *runtime));

#endif
