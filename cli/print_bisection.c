#include "cli/print_bisection.h"

#include "base/list.h"
#include "base/stats.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/print.h"

enum {
    MOST_NAMES = 6,
    MOST_CANDIDATES = 20,
};

static char *format_hits(const BisectionHits *counts)
{
    return g_strdup_printf("%s of %s run%s failed", units_count(counts->hits).text,
                           units_count(counts->runs).text, text_plural(counts->runs));
}

static void print_hits(const char *label, const BisectionHits *counts)
{
    g_autofree char *text = format_hits(counts);
    print_field(label, text);
}

static void print_names(const char *label, GStrv names, const char *none)
{
    unsigned count = g_strv_length(names);
    g_autoptr(GString) text = g_string_new(count ? "" : none);
    for (unsigned i = 0; i < MIN(count, MOST_NAMES); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", names[i]);
    if (count > MOST_NAMES)
        g_string_append_printf(text, " and %u more", count - MOST_NAMES);
    print_field(label, text->str);
}

static void print_parent(const BisectionCommit *parent)
{
    g_autofree char *hits = format_hits(&parent->counts);
    g_autofree char *text = g_strdup_printf("%.12s: %s", parent->commit, parent->problem ?: hits);
    print_field("Parent", text);
}

static void print_revert(const RevertCheck *revert)
{
    g_autofree char *hits = format_hits(&revert->counts);
    g_autofree char *result = g_strdelimit(g_strdup(revert_result_name(revert->result)), "-", ' ');
    g_autofree char *text = g_strdup_printf("%s: %s", result, revert->problem ?: hits);
    print_field("Revert", text);
}

static void print_culprit(const char *sha, const CulpritDetails *details)
{
    print_field("Commit", sha);
    print_field("Repository", details->repository);
    print_hits("With it", &details->with);
    print_hits("Without", &details->without);
    print_parent(&details->parent);
    if (details->revert.result != REVERT_NOT_TRIED)
        print_revert(&details->revert);
    print_names("Branches", details->branches, "none");
    print_names("Tags", details->tags, "none, so it has not shipped");
}

static void print_later(const BisectionReport *report)
{
    each_in (const UndoneChange, undone, report->undone) {
        g_autofree char *text = g_strdup_printf("%.12s (%s) did the same, but is undone in %.12s",
                                                undone->commit, undone->subject, undone->undone_at);
        print_field("Earlier", text);
    }
    const LaterCheck *later = report->later;
    if (!later || !later->commits)
        return;
    g_autofree char *text =
        g_strdup_printf("%s of the %s commit%s from there to the %s end %s seen to %s too",
                        units_count(later->checked).text, units_count(later->commits).text,
                        text_plural(later->commits), report->fix ? "good" : "bad",
                        later->checked == 1 ? "was" : "were", report->fix ? "pass" : "fail");
    print_field("Later", text);
}

static void print_candidates(const BisectionReport *report)
{
    g_autoptr(GPtrArray) sorted = bisection_report_likeliest(report);
    if (!sorted->len)
        return;

    print_blank();
    Table *table = table_new(">CHANCE\tCOMMIT\tSUBJECT\tNOT TESTED");
    int shown = (int)MIN(sorted->len, MOST_CANDIDATES);
    for (int i = 0; i < shown; i++) {
        const BisectionCommit *candidate = sorted->pdata[i];
        g_autofree char *sha = g_strndup(candidate->commit, 12);
        g_autofree char *subject = text_one_line(candidate->subject, 50);
        g_autofree char *problem = text_one_line(candidate->problem ?: "", 60);
        table_add(table, stats_percent(candidate->probability).text, sha, subject, problem);
    }
    table_print(table);
    if (report->remaining > shown)
        print_line("and %s more", units_count(report->remaining - shown).text);
}

void print_bisection(const BisectionReport *report)
{
    g_autofree char *summary = g_strdup(report->summary);
    summary[0] = g_ascii_toupper(summary[0]);
    print_line("%s.", summary);
    if (report->culprit)
        print_culprit(report->culprit, report->details);
    print_later(report);
    print_field("Tested in", report->cell);

    int64_t runs = report->cost.runs, builds = report->cost.builds;
    g_autofree char *cost =
        g_strdup_printf("%s run%s and %s build%s, and %s runs to check the ends",
                        units_count(runs).text, text_plural(runs), units_count(builds).text,
                        text_plural(builds), units_count(report->ends.runs).text);
    print_field("Cost", cost);
    if (!report->culprit)
        print_candidates(report);
}

static void print_section(const char *heading, const BisectionReport *report)
{
    if (report) {
        print_heading("%s", heading);
        print_bisection(report);
    }
}

void print_cluster_bisections(const ClusterBisections *bisections)
{
    print_section("Bisection", bisections->bisection);
    print_section("Fix", bisections->fix);
}
