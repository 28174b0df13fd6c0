/* From the command line to a command's arguments, and the help that describes both. */
#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include "frame/command.h"

/* Returns true if `given->command` should run. Else it has printed help, the version or a
 * complaint, and `*status` is the exit status. `commands` ends with NULL. */
bool parse_arguments(const command *const *commands, int argc, char **argv, arguments *given,
                     int *status);

void free_arguments(arguments *given);

extern const flag global_flags[];

void print_overview(const command *const *commands);
void print_help(const command *about);
void print_manual(const command *const *commands);

#endif
