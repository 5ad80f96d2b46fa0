#include "controller/report/log/stream.h"

#include <errno.h>

#include "base/error.h"
#include "triage/format/text.h"

enum {
    LONGEST_LINE = 8 << 20 /* One that is longer loses its start, so that memory is bounded. */
};

typedef struct {
    BlobSink sink;
    void *data;
    bool begun;
    bool sink_failed;
    GIConv utf16;       /* NULL unless the log starts with UTF-16's byte order mark. */
    GString *undecoded; /* Part of a character, from the end of the last piece. */
    EscapeState escape;
} Decoder;

static GString *decode_utf16(Decoder *decoder, const char *piece, size_t size)
{
    GString *input = g_string_append_len(decoder->undecoded, piece, (gssize)size);
    GString *text = g_string_set_size(g_string_new(NULL), 2 * input->len);
    char *from = input->str, *to = text->str;
    size_t left = input->len, room = text->len;
    while (g_iconv(decoder->utf16, &from, &left, &to, &room) == (gsize)-1 && errno == EILSEQ) {
        from += 2;
        left -= 2;
    }
    g_string_erase(input, 0, from - input->str);
    return g_string_truncate(text, (size_t)(to - text->str));
}

static bool decode_piece(const void *piece, size_t size, void *data, GError **error)
{
    Decoder *decoder = data;
    if (!decoder->begun && size >= 2 &&
        (!memcmp(piece, "\xff\xfe", 2) || !memcmp(piece, "\xfe\xff", 2)))
        decoder->utf16 = g_iconv_open("UTF-8", "UTF-16");
    decoder->begun = true;
    g_autoptr(GString) text =
        decoder->utf16 ? decode_utf16(decoder, piece, size) : g_string_new_len(piece, (gssize)size);
    g_autofree char *clean = g_malloc(text->len + 1);
    size = log_text_clean(clean, text->str, text->len, &decoder->escape);
    decoder->sink_failed = !decoder->sink(clean, size, decoder->data, error);
    return !decoder->sink_failed;
}

bool log_stream(const char *blobs, const Hash *log, BlobSink sink, void *data, GError **error)
{
    g_autoptr(GString) undecoded = g_string_new(NULL);
    Decoder decoder = {.sink = sink, .data = data, .undecoded = undecoded};
    bool read = blobs_stream(blobs, log, decode_piece, &decoder, error);
    if (decoder.utf16)
        g_iconv_close(decoder.utf16);
    if (read || decoder.sink_failed)
        return read;
    g_clear_error(error);
    return error_set(error, ERROR_NOT_FOUND,
                     "the log is missing or damaged; `farm check` says more");
}

typedef struct {
    LineVisitor visit;
    void *data;
    GString *line;
    int64_t number;
    bool stopped;
} Splitter;

static void end_line(Splitter *splitter)
{
    GString *line = splitter->line;
    if (line->len && line->str[line->len - 1] == '\r')
        g_string_truncate(line, line->len - 1);
    splitter->stopped = !splitter->visit(line->str, ++splitter->number, splitter->data);
    g_string_truncate(line, 0);
}

static bool split_piece(const void *piece, size_t size, void *data, GError **error)
{
    Splitter *splitter = data;
    for (const char *at = piece, *end = at + size; at < end && !splitter->stopped;) {
        const char *stop = memchr(at, '\n', (size_t)(end - at)) ?: end;
        if (g_string_append_len(splitter->line, at, stop - at)->len > LONGEST_LINE)
            g_string_erase(splitter->line, 0, LONGEST_LINE / 2);
        if (stop < end)
            end_line(splitter);
        at = stop + 1;
    }
    return !splitter->stopped || error_cancelled(error);
}

bool log_each_line(const char *blobs, const Hash *log, LineVisitor visit, void *data,
                   GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    Splitter splitter = {visit, data, line, 0, false};
    if (!log_stream(blobs, log, split_piece, &splitter, error) && !splitter.stopped)
        return false;
    g_clear_error(error);
    if (line->len)
        end_line(&splitter);
    return true;
}
