#include "controller/report/log_tail.h"

#include "base/blobs.h"
#include "base/text.h"
#include "triage/format/text.h"

enum {
    LINES = 20,
    WIDTH = 300,
    TAIL_BYTES = 16 << 10,
    LARGEST_LOG = 64 << 20, /* A log is compressed, so all of it is read to reach its end. */
};

static bool keep_end(const void *piece, size_t size, void *data, GError **error G_GNUC_UNUSED)
{
    GString *end = g_string_append_len(data, piece, (gssize)size);
    if (end->len > TAIL_BYTES)
        g_string_erase(end, 0, (gssize)(end->len - TAIL_BYTES));
    return true;
}

char *log_tail_read(const char *blobs, const StoredArtifact *log)
{
    g_autoptr(GString) end = g_string_new(NULL);
    if (log->size > LARGEST_LOG || !blobs_stream(blobs, &log->hash, keep_end, end, NULL))
        return NULL;
    g_autoptr(GString) plain = log_text_plain(end->str, end->len);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(plain->str), "\n", -1);
    guint count = g_strv_length(lines), first = count - MIN(count, LINES);
    for (guint i = first; i < count; i++) {
        g_autofree char *raw = lines[i];
        lines[i] = text_one_line(raw, WIDTH);
    }
    return count ? g_strjoinv("\n", lines + first) : NULL;
}
