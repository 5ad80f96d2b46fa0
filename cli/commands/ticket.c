#include "cli/editing.h"

static ExitStatus run_ticket(Cli *cli, GError **error)
{
    return editing_set(cli, FIELD_TICKET, error);
}

COMMAND(ticket, .name = "ticket", .group = GROUP_EDIT, .arguments = "CLUSTER TICKET",
        .summary = "Link a cluster to a ticket",
        .examples = "farm ticket 3 https://tracker.example/vm/812", .run = run_ticket);
