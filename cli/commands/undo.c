#include "cli/editing.h"
#include "controller/report/rates/review.h"

static ExitStatus run_undo(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 1, error))
        return EXIT_USAGE;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    if (!store)
        return EXIT_TROUBLE;
    ClusterEdit *edit = store_edit_undo(store, cli_arguments(cli)[0], error);
    rates_review_after_edit(store);
    return editing_report(cli, edit);
}

COMMAND(undo, .name = "undo", .group = GROUP_EDIT, .arguments = "[EDIT]",
        .summary = "Undo the latest edit to clusters, or the one named",
        .examples = "farm undo\n"
                    "farm undo 12",
        .run = run_undo);
