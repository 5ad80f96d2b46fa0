#include "cli/editing.h"

static ExitStatus run_mark(Cli *cli, GError **error)
{
    return editing_set(cli, FIELD_STATE, error);
}

COMMAND(mark, .name = "mark", .group = GROUP_EDIT, .arguments = "CLUSTER STATE",
        .summary = "Mark a cluster as known, ignored, fixed or open",
        .examples = "farm mark 3 known\n"
                    "farm mark 3 fixed",
        .run = run_mark);
