/* Nearly all of a log is of no interest, so it is not even split into lines: the buffer is searched
 * for the formats' literal triggers, and only a line that holds one, or that follows the start of
 * a report, goes on to the patterns.
 *
 * The general reader's words are too common to search a whole log for. So if no format fits, the
 * text around the first sign of failure, and then the log's end, is read again for them. */
#include "triage/log/scan.h"

#include "triage/format/text.h"
#include "triage/log/general/general.h"
#include "triage/log/parser.h"

enum {
    BUFFER_SIZE = 256 * 1024,
    LOOK_BACK = 48 * 1024,    /* Bytes kept from before the next line, for the general reader. */
    CONTEXT = 2048,           /* How many of them a report looks at. */
    LONGEST_LINE = 16 * 1024, /* Of a longer one, the patterns see this much around each trigger. */
    LEAD = 1024,              /* How much of that lies before the trigger. */
    TAIL = LONGEST_LINE,      /* The end of a log, in which its harness's conclusion is sought. */
};

struct LogScan {
    const LogFormats *formats;
    LogPart at_failure; /* Its text is NULL until the log shows a failure. */
    Evidence *evidence;
    LogParser *parser;
    EscapeState escape;
    int64_t number; /* Of the line at `next`. */
    int64_t pieces; /* Lines read that did not end in a newline. */
    size_t next;    /* The first byte not yet read. */
    size_t size;
    char line[LONGEST_LINE + 1 + TRIGGER_PADDING];
    char buffer[BUFFER_SIZE + 1 + TRIGGER_PADDING];
};

LogScan *log_scan_new(const LogFormats *formats, Evidence *evidence)
{
    LogScan *scan = g_malloc(sizeof *scan);
    memset(scan, 0, offsetof(LogScan, line));
    scan->formats = formats;
    scan->evidence = evidence;
    scan->parser = log_parser_new(formats);
    scan->number = 1;
    return scan;
}

static bool ends_line(char byte)
{
    return byte == '\n' || byte == '\r';
}

static void move_to(LogScan *scan, const char *place)
{
    const char *at = scan->buffer + scan->next;
    while ((at = memchr(at, '\n', place - at))) {
        scan->number++;
        at++;
    }
    scan->next = place - scan->buffer;
}

/* The text on both sides of the next line. */
static LogPart part_here(const LogScan *scan)
{
    const char *next = scan->buffer + scan->next, *start = next - MIN(scan->next, LOOK_BACK);
    size_t size = next - start + MIN(scan->size - scan->next, TAIL);
    LogPart part = {g_bytes_new(start, size), scan->number, scan->number};
    for (const char *at = start; (at = memchr(at, '\n', next - at)); at++)
        part.first_line--;
    return part;
}

/* TEXT is SIZE bytes, and has room for a newline and the triggers' padding. */
static void parse_line(LogScan *scan, LogLine *line, char *text, size_t size)
{
    while (size && g_ascii_isspace(text[size - 1]))
        size--;
    size = log_text_strip_labels(text, size);
    memset(text + size, '\n', 1 + TRIGGER_PADDING);
    line->trigger_bits = triggers_bits(log_parser_triggers(scan->parser), text, text + size + 1);
    text[size] = '\0';
    line->text = text;
    log_parser_read(scan->parser, line);
    if (line->trigger_bits && !scan->at_failure.text && log_parser_sees_failure(scan->parser))
        scan->at_failure = part_here(scan);
}

static void read_line(LogScan *scan, const char *start, const char *end)
{
    scan->pieces += end[end[0] == '\r'] != '\n';
    size_t context = MIN(start - scan->buffer, CONTEXT);
    LogLine line = {NULL, scan->number + scan->pieces, scan->number, 0, start - context, context};
    start += MIN(log_text_bom_size(start), (size_t)(end - start));
    memcpy(scan->line, start, end - start);
    scan->line[end - start] = '\0';

    g_autofree char *inner = log_text_unwrap(scan->line);
    if (!inner) {
        parse_line(scan, &line, scan->line, end - start);
        return;
    }
    char *rest = NULL;
    for (char *part = strtok_r(inner, "\r\n", &rest); part; part = strtok_r(NULL, "\r\n", &rest)) {
        g_strlcpy(scan->line, part, LONGEST_LINE);
        parse_line(scan, &line, scan->line, strlen(scan->line));
    }
}

static const char *line_end(const char *from, const char *limit)
{
    const char *end = memchr(from, '\n', limit - from) ?: limit;
    return memchr(from, '\r', end - from) ?: end;
}

/* Reads the line, or the part of a long line, around the next trigger that starts before STOP. */
static void read_to_trigger(LogScan *scan, const Triggers *triggers, const char *stop)
{
    const char *from = scan->buffer + scan->next, *limit = scan->buffer + scan->size;
    const char *hit = triggers_find(triggers, from, MIN(limit, stop + LEAD));
    if (!hit || hit >= stop) {
        move_to(scan, stop);
        return;
    }
    const char *start = hit;
    while (start > scan->buffer && hit - start < LEAD && !ends_line(start[-1]))
        start--;
    const char *cut = MIN(limit, start + LONGEST_LINE), *end = line_end(hit, cut);
    move_to(scan, hit);
    read_line(scan, start, end);
    move_to(scan, end < cut ? end + 1 : MIN(cut, hit + LONGEST_LINE / 2));
}

static void read_next_line(LogScan *scan)
{
    const char *start = scan->buffer + scan->next;
    const char *cut = MIN(scan->buffer + scan->size, start + LONGEST_LINE);
    const char *end = line_end(start, cut);
    if (end > start)
        read_line(scan, start, end);
    move_to(scan, end < cut ? end + 1 : MIN(cut, start + LONGEST_LINE / 2));
}

static void read_up_to(LogScan *scan, const char *stop)
{
    while (scan->buffer + scan->next < stop) {
        if (log_parser_wants_line(scan->parser, scan->number + scan->pieces))
            read_next_line(scan);
        else
            read_to_trigger(scan, log_parser_triggers(scan->parser), stop);
    }
}

/* Reads the buffer except for its last TAIL bytes, which may be the end of the log or the start of
 * a long line. */
static void drain(LogScan *scan)
{
    read_up_to(scan, scan->buffer + scan->size - TAIL);
    size_t dropped = scan->next - MIN(scan->next, LOOK_BACK);
    memmove(scan->buffer, scan->buffer + dropped, scan->size - dropped);
    scan->size -= dropped;
    scan->next -= dropped;
}

void log_scan_feed(LogScan *scan, const void *bytes, size_t size)
{
    for (const char *at = bytes; size;) {
        size_t piece = MIN(size, BUFFER_SIZE - scan->size);
        size_t from = scan->size - (scan->size > 0); /* A character may span two pieces. */
        scan->size += log_text_clean(scan->buffer + scan->size, at, piece, &scan->escape);
        scan->size = from + log_text_plain_spaces(scan->buffer + from, scan->size - from);
        at += piece;
        size -= piece;
        if (scan->size > BUFFER_SIZE - LEAD) {
            memset(scan->buffer + scan->size, 0, TRIGGER_PADDING);
            drain(scan);
        }
    }
}

/* A log with no verdict may have been cut off by its process's death, and a process may crash after
 * its last test has passed. So those are read too. */
static void fall_back_on_general_reader(const LogScan *scan)
{
    Evidence *evidence = scan->evidence;
    bool has_failed = evidence->known == RUN_KNOWN_FAILED || evidence->ending == ENDING_FAILED ||
                      evidence->findings->len;
    if (!general_is_needed(evidence->findings) ||
        (!has_failed && evidence->known == RUN_KNOWN_PASSED))
        return;
    if (has_failed && scan->at_failure.text &&
        general_read(scan->formats, &scan->at_failure, true, evidence))
        return;
    LogPart end = part_here(scan);
    general_read(scan->formats, &end, has_failed, evidence);
    g_bytes_unref(end.text);
}

void log_scan_finish(LogScan *scan)
{
    scan->buffer[scan->size++] = '\n';
    memset(scan->buffer + scan->size, 0, TRIGGER_PADDING);
    read_up_to(scan, scan->buffer + scan->size - MIN(scan->size, TAIL));
    log_parser_near_end(scan->parser);
    read_up_to(scan, scan->buffer + scan->size);
    log_parser_finish(scan->parser, scan->number + scan->pieces - 1, scan->evidence);
    fall_back_on_general_reader(scan);
    g_bytes_unref(scan->at_failure.text);
    g_free(scan);
}

void log_scan_bytes(const LogFormats *formats, const void *bytes, size_t size, Evidence *evidence)
{
    LogScan *scan = log_scan_new(formats, evidence);
    log_scan_feed(scan, bytes, size);
    log_scan_finish(scan);
}
