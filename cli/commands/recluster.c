#include "controller/store/recluster.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/report/rates/review.h"

static ExitStatus run_recluster(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 0, error))
        return EXIT_USAGE;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    g_autoptr(ReclusterResult) done = store ? store_recluster(store, cli_cancel(cli), error) : NULL;
    if (!done)
        return EXIT_TROUBLE;
    rates_review_after_edit(store);
    if (cli_wants_json(cli))
        print_struct(&recluster_result_type, done);
    else
        print_line("Failures: %s, of which %s moved. Signatures: %s. Clusters: %s.",
                   units_count(done->failures).text, units_count(done->moved).text,
                   units_count(done->signatures).text, units_count(done->clusters).text);
    return EXIT_DONE;
}

COMMAND(recluster, .name = "recluster", .group = GROUP_EDIT, .arguments = "",
        .summary = "Make every signature again from its evidence, keeping all edits",
        .examples = "farm recluster", .run = run_recluster);
