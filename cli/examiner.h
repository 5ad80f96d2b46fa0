/* What `triage` and `import` need in order to read logs and cores as the farm here would. */
#pragma once

#include "cli/cli.h"
#include "jobs/project/image_table.h"
#include "triage/input/examine.h"

typedef struct {
    char *exe;   /* --exe */
    char *image; /* --image */
    Examiner examiner;
    Project *project; /* NULL without a farm.toml. */
    LogFormats *formats;
    ImageTable *images;
} CliExaminer;

#define EXAMINER_OPTIONS(cli_examiner)                                                             \
    {"exe", 0, 0, G_OPTION_ARG_FILENAME, &(cli_examiner).exe, "The program that cores are of",     \
     "FILE"},                                                                                      \
    {                                                                                              \
        "image", 0, 0, G_OPTION_ARG_FILENAME, &(cli_examiner).image,                               \
            "The image or root folder that cores were made in", "IMAGE"                            \
    }

/* After cli_parse(). Takes formats and images from ./farm.toml, if there is one. */
bool cli_examiner_start(CliExaminer *state, Cli *cli, GError **error);
void cli_examiner_clear(CliExaminer *state);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliExaminer, cli_examiner_clear)
