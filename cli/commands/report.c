#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/night.h"
#include "cli/print.h"
#include "controller/model/rates/query.h"
#include "controller/report/night/junit.h"
#include "controller/report/night/text.h"
#include "controller/report/rates/review.h"
#include "controller/run/activity.h"

typedef enum {
    FORMAT_TEXT,
    FORMAT_MARKDOWN,
    FORMAT_JUNIT,
} Format;

static bool parse_format(const char *text, Format *format, GError **error)
{
    static const char *const names[] = {"text", "markdown", "junit", "txt", "md", "xml"};
    int index = text_index(text, names, G_N_ELEMENTS(names));
    if (index < 0)
        return error_usage(
            error, "--format takes text, markdown or junit, not '%s'; --out writes HTML too", text);
    *format = index % (FORMAT_JUNIT + 1);
    return true;
}

static bool print_report(Store *store, NightReport *report, Format format, FailOn fail_on,
                         GError **error)
{
    if (format == FORMAT_JUNIT && !night_report_read_tests(store, report, error))
        return false;
    g_autofree char *text = format == FORMAT_TEXT       ? night_report_text(report)
                            : format == FORMAT_MARKDOWN ? night_report_markdown(report)
                                                        : night_report_junit(report, fail_on);
    print_line("%s", g_strchomp(text));
    return true;
}

/* `farm run` reviews trends as it goes and when it ends, so reviews are due only after a kill or an
 * edit. A THOROUGH report, one that is saved or that sets the exit status, waits for all of them.
 */
static bool review_trends(Store *store, bool thorough, GError **error)
{
    g_autoptr(StoredNight) night = store_last_night(store, error);
    g_autoptr(GPtrArray) commands = activity_list(store_state(store));
    if (!night || (night->started && !night->ended && commands->len))
        return night;
    if (thorough)
        return rates_review_for(store, HOUR, error);

    int64_t left = rates_review_briefly(store, error);
    if (left > 0)
        log_notice("%s cluster%s may have got worse or gone since last reviewed; with --out or "
                   "--fail-on, all are reviewed first",
                   units_count(left).text, text_plural(left));
    return left >= 0;
}

static ExitStatus report_command(Cli *cli, GError **error)
{
    g_autofree char *since_text = NULL;
    g_autofree char *format_text = NULL;
    g_autofree char *fail_on_text = NULL;
    g_autofree char *folder = NULL;
    const GOptionEntry options[] = {
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since_text,
         "Cover all since then, not only the latest run: 2027-01-31, 3d", "WHEN"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_text, "Print text, markdown or junit",
         "FORMAT"},
        {"out", 'o', 0, G_OPTION_ARG_FILENAME, &folder,
         "Also write every format, and HTML, to a folder", "DIR"},
        {"fail-on", 0, 0, G_OPTION_ARG_FILENAME, &fail_on_text, NIGHT_FAIL_ON_HELP, "WHICH"},
        {0},
    };
    Micros since = NIGHT_LAST_RUN;
    Format format = FORMAT_TEXT;
    FailOn fail_on = FAIL_ON_ANY;
    if (!cli_parse(cli, options, 0, 0, error) ||
        (since_text && !rates_parse_moment(since_text, &since, error)) ||
        (format_text && !parse_format(format_text, &format, error)) ||
        (fail_on_text && !fail_on_parse(fail_on_text, &fail_on, error)))
        return EXIT_USAGE;

    g_autoptr(Project) project = cli_project(NULL);
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    g_autoptr(NightReport) report =
        store && review_trends(store, folder || fail_on_text, error)
            ? night_report_read(store, project ? project->name : NULL, since, error)
            : NULL;
    if (!report || (folder && !night_write_report(store, report, fail_on, folder, error)))
        return EXIT_TROUBLE;
    if (cli_wants_json(cli)) {
        g_autoptr(json_t) json = struct_to_json(&night_report_type, report);
        print_json(json);
    } else if (!print_report(store, report, format, fail_on, error)) {
        return EXIT_TROUBLE;
    }
    if (fail_on_text && !night_report_tested_anything(report))
        error_fail(error, "no run really tested anything");
    return fail_on_text ? night_exit_status(report, fail_on) : EXIT_DONE;
}

COMMAND(
    report, .name = "report", .group = GROUP_LOOK, .arguments = "",
    .summary = "Say what is new, worse and gone after the latest run",
    .examples = "farm report\nfarm report --since 7d --format markdown\nfarm report --out report",
    .run = report_command);
