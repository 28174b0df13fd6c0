#include "commands.h"
#include "frame/output.h"
#include "frame/parse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
#define COMMAND_ROW(name) &name##_command,
    static const command *const commands[] = {COMMANDS(COMMAND_ROW) NULL};
#undef COMMAND_ROW

    output_start();
    arguments given;
    int status = EXIT_SUCCESS;
    if (parse_arguments(commands, argc, argv, &given, &status)) {
        status = given.command->run(&given);
    }
    free_arguments(&given);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        return report("cannot write the result: %s", strerror(errno));
    }
    return status;
}
