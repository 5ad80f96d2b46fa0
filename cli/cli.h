/* What every command shares. A command is one file in cli/commands/ that ends with COMMAND(). */
#pragma once

#include "controller/app/app.h"

typedef enum {
    EXIT_DONE = 0,
    EXIT_TEST_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_TROUBLE = 3,
} ExitStatus;

typedef struct Cli Cli;

typedef enum {
    GROUP_RUN,
    GROUP_LOOK,
    GROUP_INVESTIGATE,
    GROUP_EDIT,
    GROUP_MAINTAIN,
} CommandGroup;

typedef struct {
    const char *name;
    CommandGroup group;
    const char *arguments; /* "CLUSTER", for the usage line. */
    const char *summary;   /* One line, with no full stop. */
    const char *examples;  /* Command lines, one to a line. */
    /* With an error set, the error decides the status: return anything, such as EXIT_TROUBLE. */
    ExitStatus (*run)(Cli *cli, GError **error);
} Command;

/* The linker gathers these into the table that main() searches. */
#define COMMAND(id, ...)                                                                           \
    static const Command command_##id = {__VA_ARGS__};                                             \
    static const Command *const entry_##id __attribute__((used, section("farm_commands"))) =       \
        &command_##id

enum {
    CLI_ANY = G_MAXINT
};

/* Parses the command's OPTIONS (which may be NULL), --json and --help, and checks that between
 * LEAST and MOST arguments are left. Take every string as G_OPTION_ARG_FILENAME, which leaves its
 * bytes alone. */
bool cli_parse(Cli *cli, const GOptionEntry *options, int least, int most, GError **error);

/* Before cli_parse(): also accepts these. */
void cli_accept(Cli *cli, const GOptionEntry *options);

/* Before cli_parse(): also accepts -j, --no-chaos and --cold, for cli_farm(). */
void cli_accept_run_options(Cli *cli);
/* The same for --aim, which only a search uses. */
void cli_accept_aim(Cli *cli);

/* The arguments that are left, less a "--". */
char **cli_arguments(const Cli *cli);
/* How many of them stood before the "--"; -1 if there was none. */
int cli_dashes_at(const Cli *cli);
bool cli_wants_json(const Cli *cli);
FarmOptions cli_run_options(const Cli *cli);

/* Triggered by the first Ctrl-C or SIGTERM after this call; a second ends the process. */
Cancel *cli_cancel(Cli *cli);

/* Parses an option's value, if it was given; the error names the option. */
bool cli_time(const char *option, const char *text, Micros *time, GError **error);

/* ./farm.toml. ERROR_USAGE if there is none. */
Project *cli_project(GError **error);

/* The same, but *PROJECT is left NULL if there is none. */
bool cli_optional_project(Project **project, GError **error);

/* The absolute path of ./.farm. */
char *cli_state(void);

/* ./.farm, for commands that run nothing. */
Store *cli_store(StoreMode mode, GError **error);

/* The farm here, with PROJECT, which it takes; with NULL, that of ./farm.toml if there is one. */
Farm *cli_farm(Cli *cli, Project *project, GError **error);

/* The same, but -j 0 is allowed, since other machines may do the runs. */
Farm *cli_farm_for_workers(Cli *cli, Project *project, GError **error);

/* WORDS start with the command's name. */
ExitStatus cli_run(const Command *command, char **words, GError **error);
