#include "cli/editing.h"

static ExitStatus run_note(Cli *cli, GError **error)
{
    return editing_set(cli, FIELD_NOTE, error);
}

COMMAND(note, .name = "note", .group = GROUP_EDIT, .arguments = "CLUSTER TEXT",
        .summary = "Set the note on a cluster",
        .examples = "farm note 3 'Only since the card table was split'\n"
                    "farm note 3 ''",
        .run = run_note);
