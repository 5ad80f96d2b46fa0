#include "cli/summary.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/print.h"

enum {
    MOST_REASONS_SHOWN = 20,
    MOST_CELLS_SHOWN = 4,
};

static void print_clusters(const GPtrArray *clusters)
{
    if (!clusters->len)
        return;
    Table *table = table_new(">ID\t>FAILURES\t\tTITLE");
    each_in (const SeenCluster, seen, clusters)
        table_add(table, units_id(seen->cluster.id).text, units_count(seen->cluster.count).text,
                  seen->is_new ? "new" : "", seen->cluster.title);
    print_blank();
    table_print(table);
    UnitText first = units_id(((const SeenCluster *)clusters->pdata[0])->cluster.id);
    print_line("\n`farm show %s` gives the stacks; `farm repro %s` makes it happen again.",
               first.text, first.text);
}

static void print_untested(const GPtrArray *reasons)
{
    for (guint i = 0; i < MIN(reasons->len, MOST_REASONS_SHOWN); i++) {
        const UntestedRuns *untested = reasons->pdata[i];
        guint cells = g_strv_length(untested->cells);

        print_heading("\nNot tested (%s): %s", outcome_name(untested->outcome), untested->reason);
        for (guint j = 0; j < MIN(cells, MOST_CELLS_SHOWN); j++)
            print_line("  %s", untested->cells[j]);
        if (cells > MOST_CELLS_SHOWN)
            print_line("  and %u more", cells - MOST_CELLS_SHOWN);
    }
    if (reasons->len > MOST_REASONS_SHOWN)
        print_line("\n--json lists %u more reasons.", reasons->len - MOST_REASONS_SHOWN);
}

static void print_counts(const Summary *summary)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(
        line, "%s run%s in %s: %s passed, %s failed", units_count(summary->counts.runs).text,
        text_plural(summary->counts.runs), units_time(summary_elapsed(summary)).text,
        units_count(summary->counts.passed).text, units_count(summary->counts.failed).text);
    if (summary->quarantined)
        g_string_append_printf(line, " (%s in quarantine)", units_count(summary->quarantined).text);
    if (summary->counts.skipped)
        g_string_append_printf(line, ", %s skipped", units_count(summary->counts.skipped).text);
    if (summary->counts.infra_errors)
        g_string_append_printf(line, ", %s infra error%s",
                               units_count(summary->counts.infra_errors).text,
                               text_plural(summary->counts.infra_errors));
    print_heading("%s", line->str);
}

ExitStatus cli_summary(const Cli *cli, const Summary *summary, GError **error)
{
    g_autoptr(SummaryReport) report = summary_report(summary, error);
    if (!report)
        return EXIT_TROUBLE;
    if (cli_wants_json(cli)) {
        print_struct(&summary_report_type, report);
    } else {
        print_counts(summary);
        print_untested(report->not_tested);
        print_clusters(report->clusters);
    }
    if (!summary->counts.passed && !summary->counts.failed)
        error_fail(error, "no run really tested anything");
    return summary->counts.failed > summary->quarantined ? EXIT_TEST_FAILED : EXIT_DONE;
}
