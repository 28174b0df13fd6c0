/* The commands, in the order of the help. X(NAME) is `const command NAME_command`, which its own
 * file defines. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "frame/command.h"

/* clang-format off */
#define COMMANDS(X) \
    X(devices) \
    X(doctor) \
    X(config) \
    X(run) \
    X(op) \
    X(inspect) \
    X(quantize) \
    X(ops) \
    X(check) \
    X(bench) \
    X(new_plugin) \
    /* the end */
/* clang-format on */

#define DECLARE_COMMAND(name) extern const command name##_command;
COMMANDS(DECLARE_COMMAND)
#undef DECLARE_COMMAND

#endif
