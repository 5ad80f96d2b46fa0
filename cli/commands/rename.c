#include "cli/editing.h"

static ExitStatus run_rename(Cli *cli, GError **error)
{
    return editing_set(cli, FIELD_TITLE, error);
}

COMMAND(rename, .name = "rename", .group = GROUP_EDIT, .arguments = "CLUSTER TITLE",
        .summary = "Give a cluster a title of your own",
        .examples = "farm rename 3 'Sweeper frees a pinned region'\n"
                    "farm rename 3 ''",
        .run = run_rename);
