#include "cli/bug_report.h"

#include <inttypes.h>

#include "base/list.h"
#include "base/markdown.h"
#include "base/text.h"
#include "controller/report/log/excerpt.h"

/* These keep a report inside the 65,536 characters that GitHub takes. */
enum {
    MOST_FRAMES = 40,
    MOST_OTHER_FRAMES = 12,
    MOST_OTHER_THREADS = 6,
    MOST_ROWS = 12,
    LOG_LINES = 60,
    LOG_LINES_BEFORE = 15,
    LONGEST_LINE = 240,
    LONGEST_COMMAND = 8000,
};

static void add_fact(GString *markdown, const char *label, const char *value)
{
    if (!value || !*value)
        return;
    g_autofree char *line = text_one_line(value, LONGEST_LINE);
    g_string_append_printf(markdown, "- %s: ", label);
    markdown_code(markdown, line);
    g_string_append_c(markdown, '\n');
}

/* The summary is needed too, since the commit may only have changed the rate. */
static void add_commit(GString *markdown, const char *label, const BisectionReport *bisection)
{
    if (!bisection || !bisection->culprit)
        return;
    add_fact(markdown, label, bisection->culprit);
    add_fact(markdown, "It was", bisection->summary);
}

static void add_summary(GString *markdown, const ClusterReport *report)
{
    const ClusterSummary *summary = &report->summary;
    g_autofree char *first = clock_format(summary->first_seen);
    g_autofree char *last = clock_format(summary->last_seen);
    g_autofree char *archs = arch_list(summary->archs, ", ");

    g_string_append(markdown, "# ");
    markdown_code(markdown, summary->title);
    g_string_append_printf(markdown, "\n\nSeen %" PRId64 " time%s on %s, from %s to %s UTC. %s\n\n",
                           summary->count, text_plural(summary->count), archs, first, last,
                           report->stalls_sentence ?: "");
    if (report->cause_sentence)
        g_string_append_printf(markdown, "%s\n\n", report->cause_sentence);
    if (report->poison_sentence)
        g_string_append_printf(markdown, "%s\n\n", report->poison_sentence);
    add_fact(markdown, "Last write", report->last_write);
    add_commit(markdown, "Culprit", report->bisections.bisection);
    add_commit(markdown, "Fix", report->bisections.fix);
    add_fact(markdown, "Cross-check", report->cross_check->summary);
    add_fact(markdown, "Ticket", summary->ticket);
    add_fact(markdown, "Note", report->facts->note);
    each_in (const MergedCluster, merged, report->facts->merged) {
        add_fact(markdown, "Merged in", merged->title);
        add_fact(markdown, "Its ticket", merged->ticket);
        add_fact(markdown, "Its note", merged->note);
    }
}

static void add_command(GString *markdown, const FailureReport *example)
{
    const RunSpec *spec = example->failure->spec;
    g_auto(GStrv) env = job_with_seed(spec->job->env, spec->seed);
    g_autofree char *settings = text_shell_join((const char *const *)env);
    g_autofree char *words = text_shell_join((const char *const *)example->command);
    g_autofree char *whole = g_strjoin(" ", "env", settings, words, NULL);
    g_autofree char *line = text_one_line(whole, LONGEST_COMMAND);
    markdown_block(markdown, line);
    if (spec->stalls)
        g_string_append(markdown,
                        "The farm stalled its threads in this run, to bring races out. The "
                        "command alone may fail far less often.\n\n");
}

static void add_example(GString *markdown, const FailureReport *example)
{
    const StoredFailure *failure = example->failure;
    g_autofree char *seed = g_strdup_printf("%" PRIu64, failure->spec->seed);
    g_string_append(markdown, "\n## One failure\n\n");
    add_fact(markdown, "Test", failure->test);
    add_fact(markdown, "Case", failure->case_name);
    add_fact(markdown, "Architecture", arch_name(failure->arch));
    add_fact(markdown, "Engine", example->engine);
    add_fact(markdown, "Config", failure->config);
    add_fact(markdown, "Flavour", failure->flavour);
    add_fact(markdown, "Commit", failure->sha);
    add_fact(markdown, "Seed", failure->spec->job ? seed : NULL);
    add_fact(markdown, "Ended", failure->evidence->reason);
    g_string_append_c(markdown, '\n');
    if (example->command)
        add_command(markdown, example);
}

static void add_line(GString *text, const char *whole)
{
    g_autofree char *line = text_one_line(whole, LONGEST_LINE);
    g_string_append_printf(text, "%s\n", line);
}

static void add_stack(GString *text, const GPtrArray *frames, guint most)
{
    for (guint i = 0; i < MIN(frames->len, most); i++) {
        g_autofree char *frame = frame_text(frames->pdata[i]);
        g_string_append_printf(text, "#%-2u ", i);
        add_line(text, frame);
    }
    if (frames->len > most)
        g_string_append_printf(text, "and %u more\n", frames->len - most);
}

static void add_block(GString *markdown, const char *heading, const GString *text)
{
    if (text->len == 0)
        return;
    if (!g_str_has_suffix(markdown->str, "\n\n"))
        g_string_append_c(markdown, '\n');
    g_string_append_printf(markdown, "## %s\n\n", heading);
    markdown_block(markdown, text->str);
}

static void add_stacks(GString *markdown, const FailureReport *example)
{
    g_autoptr(GString) failing = g_string_new(NULL);
    g_autoptr(GString) others = g_string_new(NULL);
    g_autoptr(GString) managed = g_string_new(NULL);
    guint count = example->other_stacks->len;

    add_stack(failing, example->frames, MOST_FRAMES);
    if (example->managed_frames->len)
        add_stack(managed, example->managed_frames, MOST_FRAMES);
    for (guint i = 0; i < MIN(count, MOST_OTHER_THREADS); i++) {
        const OtherStack *stack = example->other_stacks->pdata[i];
        add_line(others, stack->heading);
        add_stack(others, stack->frames, MOST_OTHER_FRAMES);
        g_string_append_c(others, '\n');
    }
    if (count > MOST_OTHER_THREADS)
        g_string_append_printf(others, "and %u more\n", count - MOST_OTHER_THREADS);
    add_block(markdown, "Failing thread", failing);
    add_block(markdown, MANAGED_STACK_HEADING, managed);
    add_block(markdown, "Other threads", others);
    if (example->failure->evidence->core_cut_off)
        g_string_append(markdown, CORE_CUT_OFF_WARNING "\n\n");
}

static void add_last_writes(GString *markdown, const GPtrArray *writes)
{
    g_autoptr(GString) text = g_string_new(NULL);
    each_in (const LastWrite, write, writes) {
        g_autofree char *heading = last_write_heading(write);
        g_string_append(text, text->len ? "\n" : "");
        add_line(text, heading);
        add_stack(text, write->frames, MOST_OTHER_FRAMES);
    }
    add_block(markdown, "The last write", text);
}

static void add_suspects(GString *markdown, const GPtrArray *suspects)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(suspects->len, MOST_ROWS); i++) {
        g_autofree char *suspect = suspect_text(suspects->pdata[i]);
        add_line(text, suspect);
    }
    if (suspects->len > MOST_ROWS)
        g_string_append_printf(text, "and %u more in cluster.json\n", suspects->len - MOST_ROWS);
    add_block(markdown, "Suspects", text);
}

static void add_rates(GString *markdown, const GPtrArray *cells)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int rows = 0;
    each_in (const RateRow, cell, cells) {
        if (cell->failed == 0 || ++rows > MOST_ROWS)
            continue;
        g_string_append_printf(
            text, "%s on %s under %s, %s stalls: %" PRId64 " of %" PRId64 " runs (%.2g to %.2g)\n",
            cell->test, arch_name(cell->arch), cell->config, cell->stalls ? "with" : "without",
            cell->failed, cell->runs, cell->interval.low, cell->interval.high);
    }
    if (rows > MOST_ROWS)
        g_string_append_printf(text, "and %d more in cluster.json\n", rows - MOST_ROWS);
    add_block(markdown, "Rates, with 95% intervals", text);
}

/* The lines around the failure, or else the last ones. */
static void add_log(GString *markdown, Store *store, const FailureReport *example)
{
    LogWindow window = {.before = LOG_LINES_BEFORE, .count = LOG_LINES, .width = LONGEST_LINE};
    g_autoptr(LogExcerpt) log =
        log_excerpt_read(store, example->artifacts, example->failure, window, NULL);
    if (!log)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **line = log->lines; *line; line++)
        g_string_append_printf(text, "%s\n", *line);
    add_block(markdown, log->failing_line ? "Log, around the failure" : "End of the log", text);
}

static void add_race(GString *markdown, const Race *race)
{
    g_auto(GStrv) lines = race_lines(race);
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **line = lines; *line; line++)
        add_line(text, *line);
    add_block(markdown, "The race", text);
}

char *bug_report(Store *store, const ClusterReport *report, bool has_core, bool has_replay)
{
    GString *markdown = g_string_new(NULL);
    add_summary(markdown, report);
    if (report->race)
        add_race(markdown, report->race);
    add_example(markdown, report->example);
    add_stacks(markdown, report->example);
    add_last_writes(markdown, report->last_writes);
    add_suspects(markdown, report->suspects);
    add_rates(markdown, report->rates->cells);
    if (report->example->log_tail) {
        g_autoptr(GString) tail = g_string_new(report->example->log_tail);
        add_block(markdown, "End of the log", g_string_append_c(tail, '\n'));
    } else if (failure_report_artifact(report->example, ARTIFACT_LOG)) {
        add_log(markdown, store, report->example);
    }
    if (has_core)
        g_string_append(markdown,
                        "## Debugging\n\nThe archive has the core and the binaries that it is "
                        "of. Unpack it and run `./debug`, which needs only gdb-multiarch. The core "
                        "holds all that the test had in memory, secrets included.\n");
    if (has_replay)
        g_string_append(markdown, "\nWith `farm`, `farm replay ARCHIVE` makes the failure again "
                                  "under gdb, which can then go backwards from it.\n");
    return g_string_free(markdown, FALSE);
}
