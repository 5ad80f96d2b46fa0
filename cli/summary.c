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

static void add_way(Table *table, WayCoverage way, const char *description)
{
    table_add(table, units_count(way.tried).text, units_count(way.left).text, description);
}

static void print_coverage(const Coverage *coverage)
{
    Table *table = table_new(">TRIED\t>LEFT\tANOTHER THREAD GOT IN");

    print_line("\nBesides those runs, %s other orders of the threads were tried briefly, and %s of "
               "them to the program's end.",
               units_count(coverage_tried(coverage)).text, units_count(coverage->finished).text);
    add_way(table, coverage->in_calls, "during a system call, or as a thread starts or ends");
    add_way(table, coverage->between_uses, "between two uses of one word");
    add_way(table, coverage->at_locks, "before a lock or an atomic operation");
    add_way(table, coverage->at_accesses, "before any other use of a shared word");
    add_way(table, coverage->further, "at those places again, or several times in one order");
    table_print(table);
    if (coverage->cut_short)
        print_line("%s ended early, at I/O that cannot be undone or at another process's turn.",
                   units_count(coverage->cut_short).text);
    if (!coverage->reached_end)
        print_line("The last part of the run was not reached.");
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
        if (!summary->counts.failed && coverage_tried(&report->coverage) > 0)
            print_coverage(&report->coverage);
        print_untested(report->not_tested);
        print_clusters(report->clusters);
    }
    if (!summary->counts.passed && !summary->counts.failed)
        error_fail(error, "no run really tested anything");
    return summary->counts.failed > summary->quarantined ? EXIT_TEST_FAILED : EXIT_DONE;
}
