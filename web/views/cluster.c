#include "base/error.h"
#include "base/list.h"
#include "base/stats.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/investigate/source_lines.h"
#include "controller/store/clusters.h"
#include "web/charts.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/run_files.h"
#include "web/tables.h"
#include "web/views.h"
#include "web/views/cluster_parts.h"

enum {
    LIKELIEST_COMMITS = 5,
    FINDINGS_SHOWN = 4,
    RELATED_SHOWN = 8,
};

typedef struct {
    ClusterReport *report;
    RunList *runs;
    GPtrArray *files;      /* The example's RunFiles; NULL if there is no example. */
    SourceExcerpt *source; /* Around the culprit frame. May be NULL. */
    bool signed_in;
    const RefusedEdit *refused; /* Borrowed. May be NULL. */
} ClusterPage;

static void cluster_page_free(void *data)
{
    ClusterPage *cluster = data;
    if (!cluster)
        return;
    cluster_report_free(cluster->report);
    run_list_free(cluster->runs);
    g_clear_pointer(&cluster->files, g_ptr_array_unref);
    source_excerpt_free(cluster->source);
    g_free(cluster);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ClusterPage, cluster_page_free)

/* It has no table of members, since a failure's evidence has JSON of its own. */
static const StructType cluster_page_type = {.name = "ClusterPage", .free = cluster_page_free};

static void *read_cluster(const ViewArgs *args, GError **error)
{
    Store *store = args->store;
    ClusterId id;
    if (!store_cluster_find(store, units_id(args->id).text, &id, error)) {
        if (error_is(*error, ERROR_USAGE))
            (*error)->code = ERROR_NOT_FOUND;
        return NULL;
    }
    g_autoptr(ClusterPage) cluster = g_new0(ClusterPage, 1);
    if (!(cluster->report = cluster_report_new(store, id, 0, error)) ||
        !(cluster->runs =
              store_list_runs(store, &(RateQuery){.cluster = id, .limit = RUNS_ON_A_CARD}, error)))
        return NULL;
    cluster->signed_in = args->context->signed_in;
    cluster->refused = args->refused;

    FailureReport *example = cluster->report->example;
    /* Pages that are saved as files need no token, so they hold no log either. */
    if (example && (!cluster->signed_in || args->context->files))
        g_clear_pointer(&example->log_tail, g_free);
    if (example)
        cluster->files = run_files_new(example->failure->run, example->artifacts);
    if (example && example->culprit) {
        CodeLocation location = code_location_of_frame(example->culprit);
        cluster->source = source_from_commit(store, example->failure->sha, &location);
    }
    return g_steal_pointer(&cluster);
}

/* As `farm show --json`, but files have URLs in place of this machine's paths. */
static json_t *cluster_page_to_json(const void *data)
{
    const ClusterPage *cluster = data;
    const FailureReport *report = cluster->report->example;
    json_t *json = cluster_report_to_json(cluster->report);
    json_t *example = json_object_get(json, "example");
    guint culprit = 0;

    json_object_update_new(json, struct_to_json(&run_list_type, cluster->runs));
    if (report)
        json_object_set_new(example, "files", struct_list_to_json(&run_file_type, cluster->files));
    /* A command line can hold secrets, as a log can. */
    if (!cluster->signed_in)
        json_object_del(example, "command");
    if (report && cluster->source && g_ptr_array_find(report->frames, report->culprit, &culprit))
        json_object_set_new(json_array_get(json_object_get(json, "frames"), culprit), "source",
                            struct_to_json(&source_excerpt_type, cluster->source));
    return json;
}

static void show_heading(Page *page, const ClusterSummary *summary)
{
    html(page, "<div class=\"heading\"><h1><span class=\"id\">#%s</span> %s</h1><p>",
         units_id(summary->id).text, page_format(page, "%s", summary->title));
    part_badge(page, cluster_state_name(summary->state));
    if (!page_context(page)->files)
        html(page, " <a href=\"#triage\">Triage ↓</a>");
    html(page, "</p></div>");
}

/* Nothing is shown if TEXT is NULL. */
static void show_fact(Page *page, const char *label, const char *text)
{
    part_fact(page, label, page_format(page, "%s", text ?: ""));
}

static void show_list_fact(Page *page, const char *label, GStrv items)
{
    g_autofree char *text = items ? g_strjoinv(", ", items) : NULL;
    show_fact(page, label, text);
}

static void show_cause(Page *page, const Evidence *evidence)
{
    guint shown = part_limit(page, "reports", evidence->findings->len, FINDINGS_SHOWN);
    for (guint i = 0; i < shown; i++) {
        g_autofree char *text = finding_text_with_location(evidence->findings->pdata[i]);
        html(page, "<pre class=\"message\">%s</pre>",
             page_format(page, "%s%s", i ? "Then: " : "", text));
    }
    if (!shown && evidence->reason)
        html(page, "<pre class=\"message\">%s</pre>", page_format(page, "%s", evidence->reason));
}

static void show_ticket(Page *page, const char *ticket)
{
    if (!ticket)
        return;
    html(page, "<dt>Ticket</dt><dd>");
    part_ticket(page, page_format(page, "%s", ticket));
    html(page, "</dd>");
}

static void show_annotations(Page *page, const ClusterReport *report)
{
    show_ticket(page, report->summary.ticket);
    show_fact(page, "Note", report->facts->note);
    each_in (const MatchingRule, rule, report->facts->rules)
        show_fact(page, "Matches",
                  page_format(page, "rule %s, “%s”", units_id(rule->id).text, rule->text));
    each_in (const MergedCluster, merged, report->facts->merged) {
        html(page, "<dt>Merged in</dt><dd><span class=\"id\">#%s</span> %s<dl>",
             units_id(merged->id).text, page_format(page, "%s", merged->title));
        show_ticket(page, merged->ticket);
        show_fact(page, "Note", merged->note);
        html(page, "</dl></dd>");
    }
}

static const char *count_text(Page *page, const ClusterReport *report)
{
    const SeenCounts *seen = &report->facts->seen;
    int64_t follow_ups = seen->without_stalls + seen->with_stalls - report->summary.count;
    g_autofree char *archs = arch_list(report->summary.archs, ", ");
    return page_format(page, "%s%s, on %s", units_count(report->summary.count).text,
                       follow_ups > 0 ? page_format(page, " (and %s in follow-up runs)",
                                                    units_count(follow_ups).text)
                                      : "",
                       archs);
}

static void show_facts(Page *page, const ClusterReport *report)
{
    const ClusterSummary *summary = &report->summary;
    const ClusterBisections *bisections = &report->bisections;
    card_begin(page, "major", "What happens", "");
    if (report->example)
        show_cause(page, report->example->failure->evidence);
    part_sentences(page, report->rates->findings);
    html(page, "<dl>");
    part_fact(page, "Failures", count_text(page, report));
    html(page, "<dt>Seen</dt><dd>first ");
    part_time(page, summary->first_seen);
    html(page, ", last ");
    part_time(page, summary->last_seen);
    html(page, "</dd>");
    show_fact(page, "Last write", report->last_write);
    show_fact(page, "Stalls", report->stalls_sentence);
    show_fact(page, "Cause", report->cause_sentence);
    show_fact(page, "Freed memory", report->poison_sentence);
    show_fact(page, "Replays", report->replay_sentence);
    show_list_fact(page, "Engines", report->facts->engines);
    show_fact(page, "Emulator", report->cross_check->summary);
    show_fact(page, "Culprit", bisections->bisection ? bisections->bisection->summary : NULL);
    show_fact(page, "Fix", bisections->fix ? bisections->fix->summary : NULL);
    show_list_fact(page, "In common", report->facts->common);
    show_annotations(page, report);
    html(page, "</dl>");
    if (report->example && !page_context(page)->files)
        html(page,
             "<p class=\"more\"><a href=\"/runs/%s?failure=%s#failure\">The log, at the "
             "failure</a></p>",
             units_id(report->example->failure->run).text,
             units_id(report->example->failure->id).text);
    card_end(page);
}

static void show_recipe(Page *page, const Recipe *recipe)
{
    g_auto(GStrv) lines = recipe_lines(recipe);
    html(page, "<h3 id=\"recipe\">Recipe, with seed %" G_GUINT64_FORMAT "</h3>", recipe->seed);
    guint shown = part_limit(page, "steps", g_strv_length(lines), RECIPE_SHORT + 1);
    html(page, "<ul class=\"recipe\">");
    for (guint i = 0; i < shown; i++)
        html(page, "<li>%s</li>", page_format(page, "%s", lines[i]));
    html(page, "</ul>");
}

static void show_example(Page *page, const FailureReport *example, const GPtrArray *files)
{
    const StoredFailure *failure = example->failure;
    const PageContext *context = page_context(page);
    card_begin(page, "wide", "One failure",
               page_format(page, "Failure %s, whose message and stacks this page has.",
                           units_id(failure->id).text));
    html(page, "<div class=\"pairs\"><dl><dt>Test</dt><dd>");
    part_test_link(page, failure->test);
    html(page, "</dd>");
    show_fact(page, "Case", failure->case_name);
    show_fact(page, "Cell",
              page_format(page, "%s · %s · %s", arch_name(failure->arch), failure->config,
                          failure->flavour));
    show_fact(page, "Commit", failure->sha);
    /* A command line can hold secrets, as a log can. */
    g_autofree char *command = example->command && context->signed_in
                                   ? text_shell_join((const char *const *)example->command)
                                   : NULL;
    show_fact(page, "Command", command);
    show_fact(page, "Ended", failure->evidence->reason);
    html(page, "</dl>");
    if (files->len && !context->files)
        run_files_show(page, files);
    html(page, "</div>");
    card_end(page);
}

static void show_next_steps(Page *page, const ClusterReport *report)
{
    UnitText id = units_id(report->summary.id);
    card_begin(page, "minor", "Reproduce it",
               report->recipe ? page_format(page, "Its recipe %s.", report->recipe_score) : "");
    if (report->reproduce)
        part_command(page, report->reproduce);
    if (report->example && failure_report_artifact(report->example, ARTIFACT_CORE))
        part_command(page, page_format(page, "farm debug %s", id.text));
    if (report->recipe && report->recipe->plan)
        part_command(page, page_format(page, "farm replay %s", id.text));
    part_command(page, page_format(page, "farm export %s", id.text));
    if (report->recipe)
        show_recipe(page, report->recipe);
    card_end(page);
}

static void show_candidates(Page *page, const BisectionReport *bisection)
{
    g_autoptr(GPtrArray) sorted = bisection_report_likeliest(bisection);
    guint shown = part_limit(page, "candidates", sorted->len, LIKELIEST_COMMITS);
    table_begin(page, "Likeliest commits\t~Author\t>Probability");
    for (guint i = 0; i < shown; i++) {
        const BisectionCommit *commit = sorted->pdata[i];
        html(page, "<tr><td class=\"commit\">");
        part_commit(page, commit->commit, commit->subject);
        html(page, "</td><td class=\"extra\">%s</td><td class=\"n\"><b>%s</b></td></tr>",
             page_format(page, "%s", commit->author ?: ""),
             stats_percent(commit->probability).text);
    }
    table_end(page);
}

/* When one candidate is left, the chart has all the tested commits, so that it is not a lone bar.
 */
static void show_bisection(Page *page, const char *title, const BisectionReport *bisection)
{
    if (!bisection || !bisection->candidates || !bisection->candidates->len)
        return;
    card_begin(page, "wide", title,
               page_format(page, "%s runs and %s builds; the oldest commit is on the left.",
                           units_count(bisection->cost.runs).text,
                           units_count(bisection->cost.builds).text));
    html(page, "<p>%s</p>", page_format(page, "%s", bisection->summary ?: ""));
    const GPtrArray *tested = bisection->tested;
    const GPtrArray *drawn = bisection->candidates->len == 1 && tested && tested->len > 1
                                 ? tested
                                 : bisection->candidates;
    g_autofree ProbabilityBar *bars = g_new(ProbabilityBar, drawn->len);
    for (guint i = 0; i < drawn->len; i++) {
        const BisectionCommit *commit = drawn->pdata[i];
        bars[i] = (ProbabilityBar){commit->commit, commit->subject, commit->probability};
    }
    chart_probabilities(page, bars, drawn->len);
    show_candidates(page, bisection);
    card_end(page);
}

static void show_related(Page *page, const ClusterReport *report)
{
    const GPtrArray *related = report->facts->related;
    card_begin(page, "wide", "Related clusters", "One corruption can show as many signatures.");
    guint shown = part_limit(page, "related clusters", related->len, RELATED_SHOWN);
    table_begin(page, "Cluster\tWhy\t>Failures");
    for (guint i = 0; i < shown; i++) {
        const RelatedCluster *other = related->pdata[i];
        html(page, "<tr><td class=\"cluster\">");
        part_cluster_link(page, other->id, other->title);
        html(page, "</td><td class=\"quiet test\">%s</td><td class=\"n\">%s</td></tr>",
             page_format(page, "%s", other->why), units_count(other->count).text);
    }
    table_end(page);
    if (report->facts->related_partial) {
        html(page, "<p class=\"rest\">There were too many to compare them all. ");
        page_link(page, "/clusters?state=all", "Search all clusters by function or test");
        html(page, "</p>");
    }
    card_end(page);
}

static void show_cluster(Page *page, const void *data)
{
    const ClusterPage *cluster = data;
    const ClusterReport *report = cluster->report;
    layout_begin(page, page_format(page, "%s", report->summary.title), "/clusters", false);
    show_heading(page, &report->summary);
    show_facts(page, report);
    show_next_steps(page, report);
    if (report->race)
        race_show(page, report->race);
    if (report->example)
        show_example(page, report->example, cluster->files);
    if (report->example && report->example->log_tail) {
        card_begin(page, "wide", "End of its log", "");
        html(page, "<pre class=\"message\">%s</pre>", report->example->log_tail);
        card_end(page);
    }
    if (report->example)
        stacks_show_threads(page, report->example, cluster->source);
    stacks_show_last_writes(page, report->last_writes);
    stacks_show_suspects(page, report->suspects);
    show_bisection(page, "Which commit brought it in", report->bisections.bisection);
    show_bisection(page, "Which commit ended it", report->bisections.fix);
    g_autoptr(json_t) filters = json_pack("{ss}", "cluster", units_id(report->summary.id).text);
    part_study(page, report->rates, filters);
    if (report->facts->related->len)
        show_related(page, report);
    part_runs_card(page, "Failures", cluster->runs, filters);
    if (!page_context(page)->files)
        cluster_edit_show(page, report, cluster->refused);
}

const View cluster_view = {.type = &cluster_page_type,
                           .read = read_cluster,
                           .show = show_cluster,
                           .to_json = cluster_page_to_json};
