#include "workers/processes/sanitizer_output.h"

#include "base/list.h"
#include "base/pattern.h"
#include "base/text.h"
#include "triage/format/text.h"

enum {
    LINE_WIDTH = 200,
    LONGEST_LINE = 4096,
    MOST_REPORTS = 1000,
};

/* Interpreters print "FILE:1:2: runtime error:" too. So UndefinedBehaviorSanitizer's reports are
 * known by a C or C++ file, or by the way that they name a type. */
static const char report_source[] =
    "(?:==(?<pid>\\d+)==)?(?<line>(?:ERROR|WARNING): (?<kind>(?<tool>\\w+)Sanitizer: "
    "(?:attempting )?(?!failed|unexpected|memory layout|can't)[A-Za-z][\\w-]*).*"
    "|WARNING: DATA RACE"
    "|(?<![^\\s:])(?:(?:[^\\s:]+\\.(?:[chm]|[ch](?:pp|xx|\\+\\+)|cc|hh|mm|in[cl]|tcc|ipp|def|[yl])"
    "|/usr/\\S*include/\\S+?):\\d+(?::\\d+)?|<unknown>): runtime error: .+"
    "|[^\\s:]+:\\d+:\\d+: runtime error: .*\\btype '.+)";

static const char refusal_source[] =
    "(?:FATAL|ERROR|WARNING): \\w+Sanitizer:? (?:unsupported VMA range|unexpected memory mapping"
    "|can ?not mmap the shadow|encountered an incompatible memory layout|can not mmap"
    "|requires a kernel with tagged address ABI).*"
    "|(?:Shadow memory range interleaves with an existing memory mapping"
    "|ReserveShadowMemoryRange failed|LeakSanitizer has encountered a fatal error"
    "|ASan runtime does not come first in initial library list"
    "|\\w+Sanitizer: CHECK failed: .*personality).*";

/* What a line must hold to be worth matching. */
static const char *const triggers[] = {"Sanitizer: ", ": runtime error: ", "WARNING: DATA RACE"};

static const Pattern *compiled(Pattern **pattern, const char *source)
{
    if (g_once_init_enter(pattern))
        g_once_init_leave(pattern, pattern_new(source, NULL));
    return *pattern;
}

static void report_free(SanitizerReport *report)
{
    g_free(report->line);
    g_free(report->kind);
    g_free(report);
}

static void read_line(const char *text, const char *start, const char *end, GPtrArray *reports)
{
    static Pattern *once;
    const Pattern *pattern = compiled(&once, report_source);
    /* Colours would come between the words. */
    g_autofree char *plain = g_malloc0((size_t)(end - start) + 1);
    size_t size = log_text_clean(plain, start, (size_t)(end - start), &(EscapeState){0});
    PatternMatch match;
    if (!pattern_find(pattern, plain, size, &match))
        return;
    g_autofree char *line = pattern_text(&match, pattern_group(pattern, "line"));
    g_autofree char *pid = pattern_text(&match, pattern_group(pattern, "pid"));
    g_autofree char *tool = pattern_text(&match, pattern_group(pattern, "tool"));
    bool fatal = pid && tool && *line == 'E' && !g_str_equal(tool, "Leak");
    SanitizerReport report = {(size_t)(start - text), text_one_line(line, LINE_WIDTH),
                              pattern_text(&match, pattern_group(pattern, "kind")),
                              fatal ? (int)g_ascii_strtoll(pid, NULL, 10) : 0};
    g_ptr_array_add(reports, g_memdup2(&report, sizeof report));
}

static int compare_offsets(const void *a, const void *b)
{
    size_t first = (*(SanitizerReport *const *)a)->offset;
    size_t second = (*(SanitizerReport *const *)b)->offset;
    return (first > second) - (first < second);
}

GPtrArray *sanitizer_output_reports(GBytes *bytes)
{
    size_t size = 0;
    const char *text = g_bytes_get_data(bytes, &size) ?: "";
    const char *limit = text + size;
    GPtrArray *reports = list_new(report_free);
    for (size_t i = 0; i < G_N_ELEMENTS(triggers); i++) {
        const char *at = text;
        while (reports->len < MOST_REPORTS &&
               (at = memmem(at, (size_t)(limit - at), triggers[i], strlen(triggers[i])))) {
            const char *earliest = at - MIN(at - text, LONGEST_LINE);
            const char *before = memrchr(earliest, '\n', (size_t)(at - earliest));
            size_t rest = MIN((size_t)(limit - at), LONGEST_LINE);
            at = memchr(at, '\n', rest) ?: at + rest;
            read_line(text, before ? before + 1 : earliest, at, reports);
        }
    }
    g_ptr_array_sort(reports, compare_offsets);
    return reports;
}

char *sanitizer_output_refusal(GBytes *bytes)
{
    static Pattern *once;
    size_t size = 0;
    const char *text = g_bytes_get_data(bytes, &size) ?: "";
    PatternMatch match;
    if (!memmem(text, size, "San", 3) ||
        !pattern_find(compiled(&once, refusal_source), text, size, &match))
        return NULL;
    g_autofree char *line = pattern_text(&match, 0);
    return text_one_line(line, LINE_WIDTH);
}
