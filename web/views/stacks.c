/* The parts of a cluster's page that show code. */
#include "web/layout.h"
#include "web/views.h"

enum {
    MOST_FRAMES = 100,
    MOST_THREADS = 200,
    SUSPECTS_QUOTED = 4,
};

/* Its last folder says enough, and the rest is in its tooltip. */
static const char *path_tail(const char *path)
{
    const char *tail = path + strlen(path);
    for (int slashes = 0; tail > path && (slashes += tail[-1] == '/') < 2;)
        tail--;
    return tail;
}

static void show_place(Page *page, const json_t *place)
{
    const char *function = page_text(page, place, "function");
    const char *file = page_text(page, place, "file");
    const char *line = page_text(page, place, "line");
    const char *module = page_text(page, place, "module");
    const char *offset = page_text(page, place, "offset");
    html(page, "%s <span class=\"quiet\" title=\"%s\">%s%s%s%s</span>", *function ? function : "??",
         *file ? file : module, path_tail(*file ? file : module),
         *file ? (*line ? ":" : "") : (*offset ? "+" : ""), *file ? line : offset,
         json_get_bool(place, "inlined") ? " (inlined)" : "");
}

static void show_source(Page *page, const json_t *place)
{
    const json_t *source = json_object_get(place, "source");
    if (!source)
        return;
    html(page, "<pre class=\"source\">");
    each_item (line, json_object_get(source, "lines")) {
        int64_t number = json_get_int(source, "first_line") + (int64_t)line_index;
        html(page, "<span class=\"%s\"><i>%" G_GINT64_FORMAT "</i>%s\n</span>",
             number == json_get_int(place, "line") ? "marked" : "", number,
             page_format(page, "%s", json_string_value(line)));
    }
    html(page, "</pre>");
}

static void show_stack(Page *page, const json_t *frames)
{
    html(page, "<ol class=\"stack\" start=\"0\">");
    each_item (frame, frames) {
        if (frame_index == MOST_FRAMES) {
            html(page, "<li>and %zu more</li>", json_array_size(frames) - frame_index);
            break;
        }
        html(page, "<li class=\"%s\">", json_get_bool(frame, "culprit") ? "marked" : "");
        show_place(page, frame);
        html(page, "</li>");
    }
    html(page, "</ol>");
}

static void show_other_threads(Page *page, const json_t *threads)
{
    each_item (thread, threads) {
        const json_t *frames = json_object_get(thread, "frames");
        if (json_get_bool(thread, "failing") || !json_array_size(frames) ||
            thread_index >= MOST_THREADS)
            continue;
        html(page, "<details><summary>Thread %s %s%s · <code>%s</code></summary>",
             page_text(page, thread, "id"), page_text(page, thread, "name"),
             json_get_bool(thread, "running") ? " (running)" : "",
             page_text(page, json_array_get(frames, 0), "function"));
        show_stack(page, frames);
        html(page, "</details>");
    }
}

void stacks_show_threads(Page *page, const json_t *cluster)
{
    const json_t *example = json_object_get(cluster, "example");
    const json_t *findings = json_object_get(example, "findings");
    const json_t *frames = json_object_get(cluster, "frames");
    if (!json_array_size(frames) && !json_array_size(json_object_get(example, "threads")))
        return;
    card_begin(page, "wide", "Stacks",
               page_format(page, "%s · %s · %s", json_get_text(example, "test"),
                           json_get_text(example, "arch"), json_get_text(example, "config")));
    if (json_get_bool(example, "core_cut_off"))
        html(page, "<p class=\"warning\">The core was cut off, so stacks may be incomplete.</p>");
    each_item (frame, frames)
        show_source(page, frame);
    if (json_array_size(frames))
        show_stack(page, frames);
    show_other_threads(page, json_object_get(example, "threads"));
    each_item (finding, findings) {
        if (finding_index)
            html(page, "<h3>Then: %s</h3>", page_text(page, finding, "message"));
        show_other_threads(page, json_object_get(finding, "stacks"));
    }
    card_end(page);
}

void stacks_show_suspects(Page *page, const json_t *suspects)
{
    if (!json_array_size(suspects))
        return;
    card_begin(page, "wide", "Suspects", "Where a stall brings it on, the likeliest first.");
    each_item (suspect, suspects) {
        html(page, "<div class=\"suspect\">");
        part_badge(page, page_text(page, suspect, "role"));
        html(page, " <code>");
        show_place(page, suspect);
        html(page, "</code>");
        if (suspect_index < SUSPECTS_QUOTED)
            show_source(page, suspect);
        html(page, "</div>");
    }
    card_end(page);
}
