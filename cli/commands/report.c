#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/night.h"
#include "cli/print.h"
#include "controller/model/rates/query.h"
#include "controller/report/night/final.h"
#include "controller/report/night/junit.h"
#include "controller/report/night/text.h"
#include "controller/report/rates/review.h"
#include "controller/store/night_log.h"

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

/* `farm run` reviews trends as it goes and when it ends, so few reviews are due. A THOROUGH report,
 * one that is saved or that sets the exit status, waits for all of them. */
static bool review_trends(Store *store, bool thorough, GError **error)
{
    if (thorough)
        return rates_review_for(store, HOUR, error);

    int64_t left = rates_review_briefly(store, error);
    if (left > 0)
        log_notice("%s cluster%s may have got worse or gone since last reviewed; with --out or "
                   "--fail-on, all are reviewed first",
                   units_count(left).text, text_plural(left));
    return left >= 0;
}

static NightReport *read_report(Store *store, const char *since_text, const char *night_text,
                                bool thorough, GError **error)
{
    g_autoptr(Project) project = cli_project(NULL);
    const char *name = project ? project->name : NULL;
    Micros since;
    NightId night = 0;
    if (night_text && !g_ascii_string_to_signed(night_text, 10, 1, G_MAXINT64, &night, NULL)) {
        error_usage(error, "--night takes a night's number, not '%s'; --list lists them",
                    night_text);
        return NULL;
    }
    if (!since_text)
        return night_report_read(store, name, night, error);
    return rates_parse_moment(since_text, &since, error) && night_end_killed(store, error) &&
                   review_trends(store, thorough, error)
               ? night_report_since(store, name, since, error)
               : NULL;
}

static ExitStatus list_nights(Cli *cli, Store *store, GError **error)
{
    g_autoptr(NightList) list =
        night_end_killed(store, error) ? store_list_nights(store, 0, -1, error) : NULL;
    if (!list)
        return EXIT_TROUBLE;
    if (cli_wants_json(cli)) {
        print_struct_list(&night_summary_type, list->nights);
        return EXIT_DONE;
    }
    Table *table = table_new(">Night\tStarted\tState\t>Runs\tResult");
    each_in (const NightSummary, night, list->nights) {
        g_autofree char *started = clock_format(night->started);
        table_add(table, units_id(night->id).text, started, night_state_name(night->state),
                  night->headline ? units_count(night->runs).text : NULL, night->headline);
    }
    table_print(table);
    return EXIT_DONE;
}

static ExitStatus report_command(Cli *cli, GError **error)
{
    g_autofree char *since_text = NULL;
    g_autofree char *format_text = NULL;
    g_autofree char *fail_on_text = NULL;
    g_autofree char *folder = NULL;
    g_autofree char *night_text = NULL;
    gboolean list = FALSE;
    const GOptionEntry options[] = {
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since_text,
         "Cover all since then, not only the latest run: 2027-01-31, 3d", "WHEN"},
        {"night", 0, 0, G_OPTION_ARG_FILENAME, &night_text, "Report on an earlier run", "NUMBER"},
        {"list", 0, 0, G_OPTION_ARG_NONE, &list, "List all the runs, with their numbers", NULL},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_text, "Print text, markdown or junit",
         "FORMAT"},
        {"out", 'o', 0, G_OPTION_ARG_FILENAME, &folder,
         "Also write every format, and HTML, to a folder", "DIR"},
        {"fail-on", 0, 0, G_OPTION_ARG_FILENAME, &fail_on_text, NIGHT_FAIL_ON_HELP, "WHICH"},
        {0},
    };
    Format format = FORMAT_TEXT;
    FailOn fail_on = FAIL_ON_ANY;
    if (!cli_parse(cli, options, 0, 0, error) ||
        (since_text && night_text && !error_usage(error, "give --since or --night, not both")) ||
        (format_text && !parse_format(format_text, &format, error)) ||
        (fail_on_text && !fail_on_parse(fail_on_text, &fail_on, error)))
        return EXIT_USAGE;

    g_autoptr(Store) store = cli_store(STORE_READ, error);
    if (store && list)
        return list_nights(cli, store, error);
    g_autoptr(NightReport) report =
        store ? read_report(store, since_text, night_text, folder || fail_on_text, error) : NULL;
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
