#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/maintenance/backup.h"
#include "controller/maintenance/check.h"

static ExitStatus restore(Cli *cli, GError **error)
{
    g_autofree char *state = cli_state();
    g_autofree char *set_aside = NULL;
    g_auto(CheckResult) result = {0};

    /* A snapshot may refer to files that have been removed since, so the store is then repaired. */
    if (!cli_parse(cli, NULL, 0, 1, error) ||
        !backup_restore(state, cli_arguments(cli)[0], &set_aside, cli_cancel(cli), error) ||
        !check_state(state, true, &result, cli_cancel(cli), error))
        return EXIT_TROUBLE;

    g_autoptr(json_t) json =
        json_pack("{so sI}", "replaced", json_text(set_aside), "lost_files", result.lost_files);
    if (cli_wants_json(cli)) {
        print_json(json);
        return EXIT_DONE;
    }
    print_line("Restored.");
    if (result.lost_files)
        print_line("%s of its files no longer exist%s.", units_count(result.lost_files).text,
                   result.lost_files == 1 ? "s" : "");
    if (set_aside)
        print_line("The database that was here is in %s.", set_aside);
    return EXIT_DONE;
}

COMMAND(restore, .name = "restore", .group = GROUP_MAINTAIN, .arguments = "[FOLDER]",
        .summary = "Go back to a backup, or to the snapshot that `farm run` keeps",
        .examples = "farm restore\nfarm restore /srv/backups/farm-monday", .run = restore);
