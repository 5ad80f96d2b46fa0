#include "cli/print_cluster.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/print.h"
#include "cli/print_bisection.h"
#include "cli/print_rates.h"
#include "cli/print_recipe.h"

enum {
    MOST_FRAMES = 32,
    MOST_STACKS = 12,
    MOST_ROWS = 5,
};

static void print_list_field(const char *label, GStrv items, const char *separator)
{
    g_autofree char *text = items ? g_strjoinv(separator, items) : NULL;
    print_field(label, text);
}

static void print_seen(const ClusterSummary *summary, const SeenCounts *seen)
{
    int64_t follow_ups = seen->without_stalls + seen->with_stalls - summary->count;
    g_autofree char *first = clock_format(summary->first_seen);
    g_autofree char *last = clock_format(summary->last_seen);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s time%s", units_count(summary->count).text,
                    text_plural(summary->count));
    if (follow_ups > 0)
        g_string_append_printf(text, " (and %s in follow-up runs)", units_count(follow_ups).text);
    g_string_append_printf(text, g_str_equal(first, last) ? ", at %s" : ", from %s to %s", first,
                           last);
    print_field("Seen", text->str);
}

static void print_summary(const ClusterReport *report)
{
    const ClusterSummary *summary = &report->summary;
    g_autofree char *archs = arch_list(summary->archs, ", ");
    print_heading("Cluster %s: %s", units_id(summary->id).text, summary->title);
    print_field("State", cluster_state_name(summary->state));
    print_field("Ticket", summary->ticket);
    print_field("Note", report->facts->note);
    each_in (const MatchingRule, rule, report->facts->rules) {
        g_autofree char *text =
            g_strdup_printf("rule %s, \"%s\"", units_id(rule->id).text, rule->text);
        print_field("Matches", text);
    }
    print_seen(summary, &report->facts->seen);
    print_field("On", archs);
    print_list_field("Engines", report->facts->engines, ", ");
    print_field("Cross-check", report->cross_check->summary);
    print_field("Last write", report->last_write);
    print_field("Reproduce", report->reproduce);
}

static void print_stack(const char *heading, const GPtrArray *frames, const Frame *culprit,
                        bool all)
{
    guint shown = all ? frames->len : MIN(frames->len, MOST_FRAMES);
    print_blank();
    print_heading("%s", heading);
    for (guint i = 0; i < shown; i++) {
        g_autofree char *text = frame_text(frames->pdata[i]);
        print_line("%s #%-2u %s", frames->pdata[i] == culprit ? "=>" : "  ", i, text);
    }
    if (shown < frames->len)
        print_line("   and %u more frames (--all shows them)", frames->len - shown);
}

static void print_other_stacks(const GPtrArray *stacks, guint start, guint end, bool all)
{
    guint shown = all ? end : MIN(end, MOST_STACKS);
    for (guint i = start; i < shown; i++) {
        const OtherStack *stack = stacks->pdata[i];
        print_stack(stack->heading, stack->frames, NULL, all);
    }
    if (shown < end)
        print_line("\nMore threads follow (--all shows them).");
}

static void print_finding(const char *label, const Finding *finding)
{
    g_autofree char *what = finding_text_with_location(finding);
    g_autofree char *text =
        g_strdup_printf("%s (log line %" G_GINT64_FORMAT ")", what, finding->log_line);
    print_field(label, text);
}

static void print_files(ClusterId cluster, const GPtrArray *artifacts)
{
    size_t libraries = 0;
    each_in (const StoredArtifact, file, artifacts) {
        if (file->kind == ARTIFACT_LIBRARY) {
            libraries++;
            continue;
        }
        g_autoptr(GString) text = g_string_new(NULL);
        g_string_printf(text, "%s %s (%s)", artifact_kind_name(file->kind), file->name,
                        units_size(file->size).text);
        if (file->kind == ARTIFACT_CORE)
            g_string_append_printf(text, "; farm debug %s", units_id(cluster).text);
        if (file->kind == ARTIFACT_LOG)
            g_string_append_printf(text, "; farm show %s --log", units_id(cluster).text);
        print_field("Kept", text->str);
    }
    g_autofree char *rest =
        g_strdup_printf("%zu librar%s", libraries, libraries == 1 ? "y" : "ies");
    print_field("Kept", libraries ? rest : NULL);
}

static void print_log_tail(const char *tail)
{
    g_auto(GStrv) lines = g_strsplit(tail, "\n", -1);
    print_blank();
    print_heading("End of its log");
    for (char **line = lines; *line; line++)
        print_line("    %s", *line);
}

static void print_example(const FailureReport *example, bool all)
{
    const StoredFailure *failure = example->failure;
    const Evidence *evidence = failure->evidence;
    g_autofree char *time = clock_format(failure->finished);
    g_autofree char *command =
        example->command ? text_shell_join((const char *const *)example->command) : NULL;
    print_blank();
    print_heading("Failure %s: %s on %s under %s, at %s", units_id(failure->id).text, failure->test,
                  arch_name(failure->arch), failure->config, time);
    print_field("Case", failure->case_name);
    print_field("Commit", failure->sha);
    print_field("Command", command);
    print_field("Ended", evidence->reason);
    print_field("Error",
                evidence->error_line && *evidence->error_line ? evidence->error_line : NULL);
    for (guint i = 0; i < evidence->findings->len; i++)
        print_finding(i ? "Follow-on" : "Cause", evidence->findings->pdata[i]);
    print_files(failure->cluster, example->artifacts);
    if (evidence->core_cut_off)
        print_field("Warning", CORE_CUT_OFF_WARNING);
    if (example->frames->len)
        print_stack("Failing thread", example->frames, example->culprit, all);
    if (example->managed_frames->len)
        print_stack(MANAGED_STACK_HEADING, example->managed_frames, NULL, all);
    print_other_stacks(example->other_stacks, 0, example->racing_stacks, all);
    if (example->log_tail)
        print_log_tail(example->log_tail);
}

static void print_last_writes(const GPtrArray *writes, bool all)
{
    each_in (const LastWrite, write, writes) {
        g_autofree char *heading = last_write_heading(write);
        print_stack(heading, write->frames, last_write_culprit(write), all);
        if (write->code)
            print_line("   %d: %s", write->location.line, write->code);
    }
}

static void print_signatures(const ClusterFacts *facts, bool all)
{
    guint count = facts->signatures->len, shown = all ? count : MIN(count, MOST_ROWS);
    if (!count)
        return;
    print_blank();
    print_heading("Why these are one bug");
    print_list_field("They share", facts->common, "; ");
    each_in (const MergedCluster, merged, facts->merged) {
        g_autofree char *text =
            g_strdup_printf("cluster %s, %s%s%s%s%s", units_id(merged->id).text, merged->title,
                            merged->ticket ? "; " : "", merged->ticket ?: "",
                            merged->note ? "; " : "", merged->note ?: "");
        print_field("Merged in", text);
    }
    if (count == 1)
        return;
    Table *table = table_new(">Signature\t>Failures\tOn\tTitle\tStack");
    for (guint i = 0; i < shown; i++) {
        const ClusterSignature *signature = facts->signatures->pdata[i];
        g_autofree char *archs = arch_list(signature->archs, " ");
        g_autofree char *stack = signature->frames ? g_strjoinv(" < ", signature->frames) : NULL;
        table_add(table, units_id(signature->id).text, units_count(signature->count).text, archs,
                  signature->title, stack);
    }
    table_print(table);
    if (shown < count)
        print_line("and %u more signatures (--all shows them)", count - shown);
}

static void print_related(const ClusterFacts *facts, bool all)
{
    const GPtrArray *related = facts->related;
    guint shown = all ? related->len : MIN(related->len, MOST_ROWS);
    if (!related->len)
        return;
    print_blank();
    Table *table = table_new(">Related\t>Failures\tTitle\tWhy");
    for (guint i = 0; i < shown; i++) {
        const RelatedCluster *other = related->pdata[i];
        table_add(table, units_id(other->id).text, units_count(other->count).text, other->title,
                  other->why);
    }
    table_print(table);
    if (shown < related->len)
        print_line("and %u more related clusters (--all shows them)", related->len - shown);
    if (facts->related_partial)
        print_line("There were too many to compare them all (`farm clusters WORDS` searches all).");
}

static void print_failures(const ClusterFacts *facts, bool all)
{
    const GPtrArray *failures = facts->failures;
    guint shown = all ? failures->len : MIN(failures->len, MOST_ROWS);
    int64_t total = facts->seen.without_stalls + facts->seen.with_stalls;
    if (failures->len < 2)
        return;
    print_blank();
    Table *table = table_new(">Failure\tWhen\tTest\tOn\tConfig\tCommit\tRun for");
    for (guint i = 0; i < shown; i++) {
        const RecentFailure *failure = failures->pdata[i];
        g_autofree char *time = clock_format(failure->time);
        g_autofree char *commit = g_strndup(failure->commit, 12);
        g_autofree char *purpose = g_strconcat(purpose_name(failure->purpose),
                                               failure->stalls ? ", with stalls" : "", NULL);
        table_add(table, units_id(failure->id).text, time, failure->test, arch_name(failure->arch),
                  failure->config, commit, purpose);
    }
    table_print(table);
    if (shown < total)
        print_line("The latest %u of %s (the dashboard lists all).", shown,
                   units_count(total).text);
}

void print_cluster(const ClusterReport *report, bool all)
{
    print_summary(report);
    if (report->example)
        print_example(report->example, all);
    print_last_writes(report->last_writes, all);
    print_recipe(report);
    if (report->example)
        print_other_stacks(report->example->other_stacks, report->example->racing_stacks,
                           report->example->other_stacks->len, all);
    print_cluster_bisections(&report->bisections);
    print_cluster_rates(report->summary.id, report->rates);
    print_signatures(report->facts, all);
    print_related(report->facts, all);
    print_failures(report->facts, all);
}
