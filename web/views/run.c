#include "base/list.h"
#include "base/units.h"
#include "controller/report/log/excerpt.h"
#include "controller/store/run_details.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/run_files.h"
#include "web/views.h"

enum {
    LINES_BEFORE = 100,
    LINES_SHOWN = 400,
    LONGEST_LINE = 2000,
    FAILURES_SHOWN = 20,
};

typedef struct {
    RunDetails *details;
    GPtrArray *files;  /* RunFile */
    LogExcerpt *log;   /* NULL if none is kept, or the reader has not signed in. */
    char *log_problem; /* Why a log that should be kept cannot be read, or NULL. */
} RunPage;
DECLARE_STRUCT_TYPE(RunPage, run_page)
STRUCT_TYPE(RunPage, run_page,
            STRUCT_FIELD(RunPage, details, RunDetails, run_details_type, .flat = true),
            LIST_FIELD(RunPage, files, run_file_type),
            STRUCT_FIELD(RunPage, log, LogExcerpt, log_excerpt_type, .omit_if_zero = true),
            FIELD(RunPage, log_problem, .omit_if_zero = true));

/* The one that the URL names, or else the first. NULL if the run has none. */
static ClusteredFailure *chosen_failure(const RunDetails *run, const char *id)
{
    each_in (ClusteredFailure, failure, run->failures)
        if (!g_strcmp0(id, units_id(failure->failure).text))
            return failure;
    return run->failures->len ? run->failures->pdata[0] : NULL;
}

static void read_log(const ViewArgs *args, RunPage *run, const GPtrArray *artifacts)
{
    const char *from = view_parameter(args, "from");
    ClusteredFailure *chosen = chosen_failure(run->details, view_parameter(args, "failure"));
    g_autoptr(StoredFailure) failure =
        chosen ? store_failure(args->store, chosen->failure, NULL) : NULL;
    LogWindow window = {from ? MAX(g_ascii_strtoll(from, NULL, 10), 1) : 0, LINES_BEFORE,
                        LINES_SHOWN, LONGEST_LINE};
    g_autoptr(GError) error = NULL;
    run->log = log_excerpt_read(args->store, artifacts, failure, window, &error);
    if (!run->log)
        run->log_problem = g_strdup(error->message);
    else if (chosen)
        chosen->log_line = run->log->failing_line;
}

/* A log sorts before a run's other files. */
static bool has_log(const RunPage *run)
{
    return run->files->len && ((RunFile *)run->files->pdata[0])->kind == ARTIFACT_LOG;
}

static void *read_run(const ViewArgs *args, GError **error)
{
    Store *store = args->store;
    g_autoptr(RunPage) run = g_new0(RunPage, 1);
    run->details = store_run_details(store, args->id, error);
    g_autoptr(GPtrArray) artifacts = run->details ? store_artifacts(store, args->id, error) : NULL;
    if (!artifacts)
        return NULL;
    run->files = run_files_new(args->id, artifacts);
    if (args->context->signed_in && has_log(run))
        read_log(args, run, artifacts);
    return g_steal_pointer(&run);
}

static void show_execution(Page *page, const RunDetails *run)
{
    const RunExecution *execution = run->execution;
    part_fact(page, "How",
              page_format(page, "%s, on %s, by %s%s%s", purpose_name(run->summary.purpose),
                          engine_kind_name(execution->engine), run->worker,
                          run->summary.stalls ? ", with stalls" : "",
                          execution->warm ? ", from a warm start" : ""));
    part_fact(page, "Seed", page_format(page, "%" G_GUINT64_FORMAT, execution->seed));
    part_fact(page, "Took",
              page_format(page, "%s (%s of processor time)", units_time(execution->wall).text,
                          units_time(execution->cpu).text));
}

static void show_what_ran(Page *page, const RunDetails *run)
{
    const RunSummary *summary = &run->summary;
    card_begin(page, "half", "What ran", "");
    html(page, "<dl><dt>Test</dt><dd>");
    part_test_link(page, summary->test);
    html(page, "</dd><dt>Commit</dt><dd>");
    part_commit(page, summary->commit, run->subject);
    html(page, "</dd>");
    part_fact(page, "Cell",
              page_format(page, "%s · %s · %s", arch_name(summary->arch), summary->config,
                          summary->flavour));
    if (run->execution)
        show_execution(page, run);
    else if (!run->imported)
        part_fact(page, "How", "a build");
    else if (g_str_equal(run->worker, "imported")) /* `farm import` was given no --worker. */
        part_fact(page, "How", "imported");
    else
        part_fact(page, "How", page_format(page, "imported, from %s", run->worker));
    html(page, "</dl>");
    card_end(page);
}

static void show_how_it_ended(Page *page, const RunPage *run)
{
    card_begin(page, "half", "How it ended",
               page_format(page, "%s", run->details->summary.reason ?: ""));
    const GPtrArray *failures = run->details->failures;
    guint shown = part_limit(page, "failures", failures->len, FAILURES_SHOWN);
    for (guint i = 0; i < shown; i++) {
        const ClusteredFailure *failure = failures->pdata[i];
        const char *url = page_url(page, page_context(page)->path, "failure",
                                   units_id(failure->failure).text, NULL);
        html(page, "<p>");
        part_cluster_link(page, failure->cluster, failure->title);
        if (failure->case_name)
            html(page, " <a href=\"%s#failure\">%s</a>", url,
                 page_format(page, "%s", failure->case_name));
        html(page, "</p>");
    }
    if (run->files->len)
        run_files_show(page, run->files);
    else
        part_empty(page, "No files are kept of this run.", NULL);
    card_end(page);
}

static void link_to_line(Page *page, int64_t line, const char *text)
{
    html(page, "<p class=\"more\"><a href=\"%s\">%s</a></p>",
         page_url_with(page, page_context(page)->path, "from", units_id(MAX(line, 1)).text), text);
}

static void show_log(Page *page, const LogExcerpt *log)
{
    int64_t failing = log->failing_line;
    int64_t first = log->first_line;
    int64_t end = first + g_strv_length(log->lines);
    if (first > 1)
        link_to_line(page, first - LINES_SHOWN, "Earlier lines");
    html(page, "<pre class=\"log\" tabindex=\"0\" aria-label=\"The log\">");
    for (int64_t number = first; number < end; number++) {
        if (number == (failing ?: log->more ? 0 : end - 1))
            html(page, "<span id=\"failure\" class=\"%s\">", failing ? "marked" : "last");
        else
            html(page, "<span>");
        html(page, "<i>%" G_GINT64_FORMAT "</i>%s\n</span>", number,
             page_format(page, "%s", log->lines[number - first]));
    }
    html(page, "</pre>");
    if (log->more)
        link_to_line(page, end, "Later lines");
}

static void show_log_card(Page *page, const RunPage *run)
{
    const LogExcerpt *log = run->log;
    bool unmarked = log && !log->failing_line && run->details->failures->len;
    card_begin(page, "wide", "Log", unmarked ? "No line of it shows the failure." : "");
    if (run->log_problem)
        part_empty(page, page_format(page, "It cannot be shown: %s.", run->log_problem), NULL);
    else if (!log)
        part_sign_in(page, "Logs can hold secrets.");
    else if (*log->lines)
        show_log(page, log);
    else
        part_empty(page,
                   log->first_line > 1 ? "The log ends before that line."
                                       : "The run printed nothing.",
                   NULL);
    if (log)
        html(page, "<p class=\"rest\">%s<a href=\"%s\">The whole log</a></p>",
             log->shortened ? "Very long lines are shortened here. " : "",
             ((RunFile *)run->files->pdata[0])->url);
    card_end(page);
}

static void show_run(Page *page, const void *data)
{
    const RunPage *run = data;
    const RunSummary *summary = &run->details->summary;
    const char *title = page_format(page, "Run %" G_GINT64_FORMAT, summary->id);
    layout_begin(page, title, "", false);
    html(page, "<div class=\"heading\"><h1>%s</h1><p>", title);
    part_badge(page, outcome_name(summary->outcome));
    html(page, " ");
    part_time(page, summary->finished);
    html(page, "</p></div>");
    show_what_ran(page, run->details);
    show_how_it_ended(page, run);

    if (has_log(run))
        show_log_card(page, run);
}

const View run_view = {.type = &run_page_type, .read = read_run, .show = show_run};
