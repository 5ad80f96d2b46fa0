#include "base/blobs.h"
#include "base/error.h"
#include "base/units.h"
#include "controller/store/runs.h"
#include "controller/store/views.h"
#include "web/layout.h"
#include "web/views.h"

enum {
    LINES_BEFORE = 100,
    LINES_SHOWN = 400,
    LONGEST_LINE = 2000,
};

/* The lines of a log from `first` on, or with no `first`, its last ones. */
typedef struct {
    int64_t first;
    int64_t next; /* The number of the line being read. */
    GString *line;
    json_t *lines;
    bool cut_short;
} Excerpt;

static void end_line(Excerpt *excerpt)
{
    if (excerpt->next++ >= excerpt->first) {
        if (g_str_has_suffix(excerpt->line->str, "\r"))
            g_string_truncate(excerpt->line, excerpt->line->len - 1);
        g_autofree char *text = g_utf8_make_valid(excerpt->line->str, (gssize)excerpt->line->len);
        json_array_append_new(excerpt->lines, json_string(text));
        if (json_array_size(excerpt->lines) > LINES_SHOWN)
            json_array_remove(excerpt->lines, 0);
    }
    g_string_truncate(excerpt->line, 0);
}

static bool take_piece(const void *piece, size_t size, void *data, GError **error)
{
    Excerpt *excerpt = data;
    for (const char *at = piece, *end = at + size; at < end;) {
        if (excerpt->first && json_array_size(excerpt->lines) == LINES_SHOWN) {
            excerpt->cut_short = true;
            return error_cancelled(error);
        }
        const char *stop = memchr(at, '\n', (size_t)(end - at)) ?: end;
        g_string_append_len(excerpt->line, at,
                            MIN(stop - at, LONGEST_LINE - (gssize)excerpt->line->len));
        if (stop < end)
            end_line(excerpt);
        at = stop + 1;
    }
    return true;
}

static json_t *read_excerpt(Store *store, const Hash *log, int64_t first, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(json_t) lines = json_array();
    Excerpt excerpt = {first, 1, line, lines, false};
    if (!blobs_stream(store_blobs(store), log, take_piece, &excerpt, error) && !excerpt.cut_short)
        return NULL;
    g_clear_error(error);
    if (line->len)
        end_line(&excerpt);
    return json_pack("{sI sO sb}", "first_line",
                     (json_int_t)(excerpt.next - (int64_t)json_array_size(lines)), "lines", lines,
                     "more", excerpt.cut_short);
}

static int64_t failing_line(const json_t *run)
{
    return json_get_int(json_array_get(json_object_get(run, "failures"), 0), "line");
}

static json_t *read_run(const Question *question, GError **error)
{
    g_autoptr(json_t) run = store_view_run(question->store, question->id, error);
    if (!run || !question->context->signed_in)
        return g_steal_pointer(&run);
    g_autoptr(GPtrArray) files = store_artifacts(question->store, question->id, error);
    if (!files)
        return NULL;

    const char *from = question_parameter(question, "from");
    int64_t first = from                ? MAX(g_ascii_strtoll(from, NULL, 10), 1)
                    : failing_line(run) ? MAX(failing_line(run) - LINES_BEFORE, 1)
                                        : 0;
    const StoredArtifact *log = files->len ? files->pdata[0] : NULL;
    if (log && log->kind == ARTIFACT_LOG &&
        !json_put(run, "log", read_excerpt(question->store, &log->hash, first, error)))
        return NULL;
    return g_steal_pointer(&run);
}

void run_show_files(Page *page, const json_t *files)
{
    table_begin(page, "File\tKind\t>Size");
    each_item (file, files) {
        html(page, "<tr><td class=\"test\">");
        g_autofree char *name = g_path_get_basename(page_text(page, file, "name"));
        page_link(page, json_get_text(file, "url"), name);
        html(page, "</td><td>%s</td><td class=\"n\">%s</td></tr>", page_text(page, file, "kind"),
             units_size(json_get_int(file, "size")).text);
    }
    table_end(page);
}

static void show_facts(Page *page, const json_t *run)
{
    card_begin(page, "half", "What ran", "");
    html(page, "<dl><dt>Test</dt><dd>");
    part_test_link(page, json_get_text(run, "test"));
    html(page, "</dd><dt>Commit</dt><dd>");
    part_commit(page, json_get_text(run, "commit"), json_get_text(run, "subject"));
    html(page, "</dd>");
    part_fact(page, "Cell",
              page_format(page, "%s · %s · %s", json_get_text(run, "arch"),
                          json_get_text(run, "config"), json_get_text(run, "flavour")));
    part_fact(page, "How",
              page_format(page, "%s, on %s, by %s%s%s", json_get_text(run, "purpose"),
                          json_get_text(run, "engine"), json_get_text(run, "worker"),
                          json_get_bool(run, "stalls") ? ", with stalls" : "",
                          json_get_bool(run, "warm") ? ", from a warm start" : ""));
    part_fact(page, "Seed", page_text(page, run, "seed"));
    part_fact(page, "Took",
              page_format(page, "%s (%s of processor time)",
                          units_time(json_get_int(run, "wall")).text,
                          units_time(json_get_int(run, "cpu")).text));
    html(page, "</dl>");
    card_end(page);

    card_begin(page, "half", "How it ended", page_text(page, run, "reason"));
    each_item (failure, json_object_get(run, "failures")) {
        html(page, "<p>");
        part_cluster_link(page, (ClusterId)json_to_u64(json_object_get(failure, "id")),
                          json_get_text(failure, "title"));
        html(page, " <span class=\"quiet\">%s</span></p>", page_text(page, failure, "case"));
    }
    if (json_array_size(json_object_get(run, "files")))
        run_show_files(page, json_object_get(run, "files"));
    else
        part_empty(page, "No files are kept of this run.", NULL);
    card_end(page);
}

static void link_to_line(Page *page, int64_t line, const char *text)
{
    html(page, "<p class=\"more\"><a href=\"?from=%" G_GINT64_FORMAT "\">%s</a></p>", MAX(line, 1),
         text);
}

static void show_log(Page *page, const json_t *log, int64_t failing)
{
    const json_t *lines = json_object_get(log, "lines");
    int64_t first = json_get_int(log, "first_line");
    int64_t end = first + (int64_t)json_array_size(lines);
    if (first > 1)
        link_to_line(page, first - LINES_SHOWN, "Earlier lines");
    html(page, "<pre class=\"log\" tabindex=\"0\" aria-label=\"The log\">");
    each_item (line, lines) {
        int64_t number = first + (int64_t)line_index;
        if (number == (failing ?: end - 1))
            html(page, "<span id=\"failure\" class=\"%s\">", failing ? "marked" : "last");
        else
            html(page, "<span>");
        html(page, "<i>%" G_GINT64_FORMAT "</i>%s\n</span>", number,
             page_format(page, "%s", json_string_value(line)));
    }
    html(page, "</pre>");
    if (json_get_bool(log, "more"))
        link_to_line(page, end, "Later lines");
}

static void show_run(Page *page, const json_t *run)
{
    const char *title = page_format(page, "Run %s", page_text(page, run, "id"));
    const json_t *log = json_object_get(run, "log");
    layout_begin(page, title, "", false);
    html(page, "<div class=\"heading\"><h1>%s</h1><p>", title);
    part_badge(page, page_text(page, run, "outcome"));
    html(page, " ");
    part_time(page, json_get_int(run, "finished"));
    html(page, "</p></div>");
    show_facts(page, run);

    if (g_strcmp0(json_get_text(json_array_get(json_object_get(run, "files"), 0), "kind"), "log") !=
        0)
        return;
    card_begin(page, "wide", "Log", "");
    if (!log)
        part_sign_in(page, "Logs can hold secrets.");
    else if (json_array_size(json_object_get(log, "lines")))
        show_log(page, log, failing_line(run));
    else
        part_empty(page, "There are no lines here.", NULL);
    card_end(page);
}

const View run_view = {.read_json = read_run, .show_json = show_run};
