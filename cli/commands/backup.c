#include "controller/maintenance/backup.h"
#include "cli/cli.h"
#include "cli/print.h"

static ExitStatus backup(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 1, 1, error))
        return EXIT_USAGE;
    g_autofree char *state = cli_state();
    g_autofree char *folder = g_canonicalize_filename(cli_arguments(cli)[0], NULL);
    if (!backup_write(state, folder, cli_cancel(cli), error))
        return EXIT_TROUBLE;

    g_autoptr(json_t) json = json_pack("{so}", "folder", json_text(folder));
    if (cli_wants_json(cli))
        print_json(json);
    else
        print_line("Backed up to %s.", folder);
    return EXIT_DONE;
}

COMMAND(backup, .name = "backup", .group = GROUP_MAINTAIN, .arguments = "FOLDER",
        .summary = "Copy the results, logs and cores to a new folder, even while running",
        .examples = "farm backup /srv/backups/farm-monday", .run = backup);
