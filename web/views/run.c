#include "base/blobs.h"
#include "base/error.h"
#include "base/list.h"
#include "base/units.h"
#include "controller/store/run_details.h"
#include "web/layout.h"
#include "web/run_files.h"
#include "web/views.h"

enum {
    LINES_BEFORE = 100,
    LINES_SHOWN = 400,
    LONGEST_LINE = 2000,
};

typedef struct {
    int64_t first_line;
    GStrv lines;
    bool more; /* The log goes on after them. */
} LogExcerpt;
DECLARE_STRUCT_TYPE(LogExcerpt, log_excerpt)
STRUCT_TYPE(LogExcerpt, log_excerpt, FIELD(LogExcerpt, first_line), FIELD(LogExcerpt, lines),
            FIELD(LogExcerpt, more));

typedef struct {
    RunDetails *details;
    GPtrArray *files; /* RunFile */
    LogExcerpt *log;  /* NULL if none is kept, or the reader has not signed in. */
} RunPage;
DECLARE_STRUCT_TYPE(RunPage, run_page)
STRUCT_TYPE(RunPage, run_page,
            STRUCT_FIELD(RunPage, details, RunDetails, run_details_type, .flat = true),
            LIST_FIELD(RunPage, files, run_file_type),
            STRUCT_FIELD(RunPage, log, LogExcerpt, log_excerpt_type, .omit_if_zero = true));

/* Collects the lines of a log from `first` on; if that is 0, its last lines. */
typedef struct {
    int64_t first;
    int64_t next; /* The number of the line being read. */
    GString *line;
    GPtrArray *lines;
    bool cut_short;
} LogReader;

static void end_line(LogReader *reader)
{
    GString *line = reader->line;
    if (reader->next++ >= reader->first) {
        if (g_str_has_suffix(line->str, "\r"))
            g_string_truncate(line, line->len - 1);
        g_ptr_array_add(reader->lines, g_utf8_make_valid(line->str, (gssize)line->len));
        if (reader->lines->len > LINES_SHOWN)
            g_ptr_array_remove_index(reader->lines, 0);
    }
    g_string_truncate(line, 0);
}

static bool read_piece(const void *piece, size_t size, void *data, GError **error)
{
    LogReader *reader = data;
    for (const char *at = piece, *end = at + size; at < end;) {
        if (reader->first && reader->lines->len == LINES_SHOWN) {
            reader->cut_short = true;
            return error_cancelled(error);
        }
        const char *stop = memchr(at, '\n', (size_t)(end - at)) ?: end;
        g_string_append_len(reader->line, at,
                            MIN(stop - at, LONGEST_LINE - (gssize)reader->line->len));
        if (stop < end)
            end_line(reader);
        at = stop + 1;
    }
    return true;
}

static LogExcerpt *read_excerpt(Store *store, const Hash *log, int64_t first, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_null_terminated(LINES_SHOWN, g_free, true);
    LogReader reader = {first, 1, line, lines, false};
    if (!blobs_stream(store_blobs(store), log, read_piece, &reader, error) && !reader.cut_short)
        return NULL;
    g_clear_error(error);
    if (line->len)
        end_line(&reader);
    LogExcerpt *excerpt = g_new(LogExcerpt, 1);
    *excerpt =
        (LogExcerpt){reader.next - lines->len, g_strdupv((GStrv)lines->pdata), reader.cut_short};
    return excerpt;
}

/* 0 if the log does not show the failure. */
static int64_t failing_line(const RunDetails *run)
{
    return run->failures->len ? ((ClusteredFailure *)run->failures->pdata[0])->log_line : 0;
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
    if (!args->context->signed_in || !has_log(run))
        return g_steal_pointer(&run);

    const char *from = view_parameter(args, "from");
    int64_t failing = failing_line(run->details);
    int64_t first = from      ? MAX(g_ascii_strtoll(from, NULL, 10), 1)
                    : failing ? MAX(failing - LINES_BEFORE, 1)
                              : 0;
    run->log = read_excerpt(store, &((StoredArtifact *)artifacts->pdata[0])->hash, first, error);
    return run->log ? g_steal_pointer(&run) : NULL;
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
    part_fact(page, "How",
              page_format(page, "%s, on %s, by %s%s%s", purpose_name(summary->purpose),
                          engine_kind_name(run->engine), run->worker,
                          summary->stalls ? ", with stalls" : "",
                          run->warm ? ", from a warm start" : ""));
    part_fact(page, "Seed", page_format(page, "%" G_GUINT64_FORMAT, run->seed));
    part_fact(page, "Took",
              page_format(page, "%s (%s of processor time)", units_time(run->wall).text,
                          units_time(run->cpu).text));
    html(page, "</dl>");
    card_end(page);
}

static void show_how_it_ended(Page *page, const RunPage *run)
{
    card_begin(page, "half", "How it ended",
               page_format(page, "%s", run->details->summary.reason ?: ""));
    each_in (const ClusteredFailure, failure, run->details->failures) {
        html(page, "<p>");
        part_cluster_link(page, failure->cluster, failure->title);
        html(page, " <span class=\"quiet\">%s</span></p>",
             page_format(page, "%s", failure->case_name ?: ""));
    }
    if (run->files->len)
        run_files_show(page, run->files);
    else
        part_empty(page, "No files are kept of this run.", NULL);
    card_end(page);
}

static void link_to_line(Page *page, int64_t line, const char *text)
{
    html(page, "<p class=\"more\"><a href=\"?from=%" G_GINT64_FORMAT "\">%s</a></p>", MAX(line, 1),
         text);
}

static void show_log(Page *page, const LogExcerpt *log, int64_t failing)
{
    int64_t first = log->first_line;
    int64_t end = first + g_strv_length(log->lines);
    if (first > 1)
        link_to_line(page, first - LINES_SHOWN, "Earlier lines");
    html(page, "<pre class=\"log\" tabindex=\"0\" aria-label=\"The log\">");
    for (int64_t number = first; number < end; number++) {
        if (number == (failing ?: end - 1))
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

    if (!has_log(run))
        return;
    card_begin(page, "wide", "Log", "");
    if (!run->log)
        part_sign_in(page, "Logs can hold secrets.");
    else if (*run->log->lines)
        show_log(page, run->log, failing_line(run->details));
    else
        part_empty(page, "There are no lines here.", NULL);
    card_end(page);
}

const View run_view = {.type = &run_page_type, .read = read_run, .show = show_run};
