#include "workers/kept_log.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"

enum {
    LOG_HEAD = 1 << 20,
    LOG_TAIL = 3 << 20,
    AROUND_FAILURE = 1 << 19, /* Each way. */
};

typedef struct {
    size_t start;
    size_t end;
} LogRange;

int64_t kept_log_lines_before(const char *text, size_t offset)
{
    int64_t lines = 0;
    for (const char *at = text; (at = memchr(at, '\n', (size_t)(text + offset - at))); at++)
        lines++;
    return lines;
}

/* The end of the line on which the first failure starts; 0 if the output does not show one. */
static size_t failure_offset(const RunReport *report, const char *text, size_t size)
{
    const RunFailure *failure = report->failures->len ? report->failures->pdata[0] : NULL;
    const GPtrArray *findings = failure ? failure->evidence->findings : NULL;
    int64_t line = findings && findings->len ? ((Finding *)findings->pdata[0])->log_line : 0;
    size_t offset = 0;
    for (; line > 0 && offset < size; line--) {
        const char *end = memchr(text + offset, '\n', size - offset);
        offset = end ? (size_t)(end - text) + 1 : size;
    }
    return offset;
}

/* SPANS are in the order of their starts, and may overlap. */
static bool write_spans(int log, const char *text, const LogRange *spans, size_t count)
{
    size_t done = 0;
    for (const LogRange *span = spans; span < spans + count; span++) {
        if (span->start > done) {
            g_autofree char *gap = g_strdup_printf(
                "\n" LOG_GAP_START "%s" LOG_GAP_MIDDLE LOG_GAP_LINE "%" G_GINT64_FORMAT "]\n",
                units_size((int64_t)(span->start - done)).text,
                kept_log_lines_before(text, span->start) + 1);
            if (!files_write_all(log, gap, strlen(gap)))
                return false;
            done = span->start;
        }
        if (span->end > done && !files_write_all(log, text + done, span->end - done))
            return false;
        done = MAX(done, span->end);
    }
    return true;
}

void kept_log_add(RunReport *report, const Execution *execution, GBytes *output)
{
    size_t size = 0;
    const char *text = g_bytes_get_data(output, &size);
    g_auto(Fd) log = -1;
    if (size <= LOG_HEAD + LOG_TAIL) {
        log = fcntl(execution->output, F_DUPFD_CLOEXEC, 0);
    } else {
        size_t tail = size - LOG_TAIL;
        size_t failure = failure_offset(report, text, size);
        const LogRange spans[] = {
            {0, LOG_HEAD},
            {MIN(failure - MIN(failure, AROUND_FAILURE), tail),
             MIN(failure + AROUND_FAILURE, size)},
            {tail, size},
        };
        log = memfd_create("log", MFD_CLOEXEC);
        if (!write_spans(log, text, spans, G_N_ELEMENTS(spans)))
            return;
    }
    if (log >= 0 && lseek(log, 0, SEEK_SET) == 0)
        run_report_add_artifact(report, ARTIFACT_LOG, "output.log", g_steal_fd(&log));
}
