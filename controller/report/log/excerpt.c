#include "controller/report/log/excerpt.h"

#include "base/units.h"
#include "controller/report/log/place.h"
#include "controller/report/log/stream.h"

STRUCT_TYPE(LogExcerpt, log_excerpt, FIELD(LogExcerpt, first_line), FIELD(LogExcerpt, lines),
            FIELD(LogExcerpt, more), FIELD(LogExcerpt, shortened),
            FIELD(LogExcerpt, failing_line, .null_if_zero = true));

typedef struct {
    LogWindow window;
    LogPlace failure;
    GQueue lines;
    LogExcerpt *excerpt;
} Collector;

/* The start of the character that AT is in. */
static size_t align(const char *line, size_t at)
{
    while (at > 0 && (line[at] & 0xc0) == 0x80)
        at--;
    return at;
}

static void add_gap(GString *text, size_t size)
{
    if (size)
        g_string_append_printf(text, "[… %s bytes left out …]", units_count((int64_t)size).text);
}

/* Keeps LINE's start, and the part around FOCUS. A failure often follows a row of progress dots. */
static GString *shorten(const char *line, size_t size, size_t width, size_t focus)
{
    size_t head = align(line, width / 8), rest = width - head;
    size_t start = align(line, CLAMP(focus - MIN(focus, rest / 2), head, size - rest));
    size_t end = align(line, start + rest + 3 >= size ? size : start + rest);
    GString *text = g_string_new_len(line, (gssize)head);
    add_gap(text, start - head);
    g_string_append_len(text, line + start, (gssize)(end - start));
    add_gap(text, size - end);
    return text;
}

static bool collect_line(const char *line, int64_t number, void *data)
{
    Collector *collector = data;
    const LogWindow *window = &collector->window;
    if (number < window->first)
        return true;
    if (collector->lines.length == window->count) {
        if ((collector->excerpt->more = window->first > 0))
            return false;
        g_string_free(g_queue_pop_head(&collector->lines), true);
    }
    size_t size = strlen(line);
    size_t focus = number == collector->failure.line ? collector->failure.column : size;
    collector->excerpt->shortened |= size > window->width;
    g_queue_push_tail(&collector->lines, size > window->width
                                             ? shorten(line, size, window->width, focus)
                                             : g_string_new(line));
    collector->excerpt->first_line = number - collector->lines.length + 1;
    return true;
}

LogExcerpt *log_excerpt_read(Store *store, const GPtrArray *artifacts, const StoredFailure *failure,
                             LogWindow window, GError **error)
{
    const char *blobs = store_blobs(store);
    LogPlace place = failure ? log_place_find(blobs, artifacts, failure) : (LogPlace){0};
    if (!window.first && place.line)
        window.first = MAX(place.line - window.before, 1);

    g_autoptr(LogExcerpt) excerpt = g_new(LogExcerpt, 1);
    *excerpt = (LogExcerpt){.first_line = MAX(window.first, 1), .failing_line = place.line};
    Collector collector = {window, place, G_QUEUE_INIT, excerpt};
    bool read = log_each_line(blobs, &((const StoredArtifact *)artifacts->pdata[0])->hash,
                              collect_line, &collector, error);
    excerpt->lines = g_new0(char *, collector.lines.length + 1);
    for (char **line = excerpt->lines; collector.lines.length; line++) {
        g_autoptr(GString) raw = g_queue_pop_head(&collector.lines);
        *line = g_utf8_make_valid(raw->str, (gssize)raw->len);
    }
    return read ? g_steal_pointer(&excerpt) : NULL;
}
