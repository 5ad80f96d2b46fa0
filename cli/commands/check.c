#include "controller/maintenance/check.h"
#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"

static ExitStatus check(Cli *cli, GError **error)
{
    gboolean repair = FALSE;
    const GOptionEntry options[] = {
        {"repair", 0, 0, G_OPTION_ARG_NONE, &repair, "Forget the files that are missing or damaged",
         NULL},
        {0},
    };
    g_autofree char *state = cli_state();
    g_auto(CheckResult) result = {0};

    if (!cli_parse(cli, options, 0, 0, error) ||
        !check_state(state, repair, &result, cli_cancel(cli), error))
        return EXIT_TROUBLE;

    g_autoptr(json_t) problems = json_array();
    each_in (const char, problem, result.problems) {
        json_array_append_new(problems, json_text(problem));
        if (!cli_wants_json(cli))
            print_line("%s", problem);
    }
    bool sound = !result.database_damaged && (repair || !result.lost_files);
    g_autoptr(json_t) json =
        json_pack("{sb sI sO}", "ok", sound, "files", result.files, "problems", problems);
    int64_t files = result.files - result.lost_files;
    if (cli_wants_json(cli))
        print_json(json);
    else if (sound)
        print_line("The store and its %s file%s are sound.", units_count(files).text,
                   text_plural(files));

    if (result.database_damaged)
        error_fail(error, "the database is damaged. `farm restore` goes back to the snapshot that "
                          "`farm run` keeps, and `farm restore FOLDER` to a backup; removing .farm "
                          "starts afresh");
    else if (!sound)
        error_fail(error,
                   "files are missing or damaged. `farm check --repair` forgets them and keeps "
                   "every result, and `farm restore FOLDER` goes back to a backup");
    return EXIT_DONE;
}

COMMAND(check, .name = "check", .group = GROUP_MAINTAIN, .arguments = "",
        .summary = "Verify the store and its files", .examples = "farm check\nfarm check --repair",
        .run = check);
