#include "cli/commands.h"

static ExitStatus help(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 1, error))
        return EXIT_USAGE;
    const char *name = cli_arguments(cli)[0];
    if (!name) {
        commands_print_overview();
        return EXIT_DONE;
    }
    const Command *command = commands_find(name, error);
    return command ? cli_run(command, (char *[]){(char *)name, (char *)"--help", NULL}, error)
                   : EXIT_USAGE;
}

COMMAND(help, .name = "help", .group = GROUP_MAINTAIN, .arguments = "[COMMAND]",
        .summary = "List the commands, or explain one", .examples = "farm help hunt", .run = help);
