#include "controller/report/night/junit.h"

#include "base/list.h"
#include "base/text.h"

typedef struct {
    GString *cases;
    const char *name;
    GHashTable *clusters; /* NewsItems by ClusterId: all that failed, */
    GHashTable *failing;  /* and those that fail the night. */
    int failures;
    int skipped;
} Suite;

static void add_escaped(GString *xml, const char *before, const char *text, const char *after)
{
    g_autofree char *printable = text_printable(text);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    g_autoptr(GString) allowed = g_string_new(escaped);
    /* XML has no way to write these two. */
    g_string_replace(allowed, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(allowed, "\xef\xbf\xbf", "\\uffff", 0);
    g_string_append_printf(xml, "%s%s%s", before, allowed->str, after);
}

static void add_case(Suite *suite, const NightTest *test)
{
    g_autoptr(GString) seen = g_string_new(NULL);
    const NewsItem *failing = NULL;
    for (char **number = test->clusters; number && *number; number++) {
        ClusterId id = g_ascii_strtoll(*number, NULL, 10);
        const NewsItem *cluster = g_hash_table_lookup(suite->clusters, &id);
        failing = failing ?: g_hash_table_lookup(suite->failing, &id);
        if (cluster)
            g_string_append_printf(seen, "%s: cluster %s, %s (%s); see `farm show %s`\n",
                                   news_kind_name(cluster->kind), *number, cluster->title,
                                   cluster->text, *number);
    }

    GString *xml = suite->cases;
    char seconds[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(seconds, sizeof seconds, "%.3f", test->seconds);
    add_escaped(xml, "    <testcase classname=\"", suite->name, "\"");
    add_escaped(xml, " name=\"", test->test, "\"");
    add_escaped(xml, " time=\"", seconds, "\">");
    if (failing && !test->quarantined) {
        suite->failures++;
        add_escaped(xml, "<failure message=\"", failing->title, "\">");
        add_escaped(xml, "", seen->str, "</failure>");
    } else if (seen->len || !test->runs) {
        /* It did not pass, and must not look as if it had. */
        const char *why = !seen->len          ? test->untested ?: NIGHT_NO_TURN
                          : test->quarantined ? "failed in quarantine"
                                              : "failed, in ways that do not fail the night";
        suite->skipped++;
        add_escaped(xml, "<skipped message=\"", why, "\">");
        add_escaped(xml, "", seen->str, "</skipped>");
    }
    g_string_append(xml, "</testcase>\n");
}

char *night_report_junit(const NightReport *report, FailOn fail_on)
{
    g_autoptr(GHashTable) failing = night_report_failing_clusters(report, fail_on);
    g_autoptr(GHashTable) clusters = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (NightSection section = 0; section < NIGHT_SECTION_COUNT; section++)
        each_in (NewsItem, item, report->sections[section])
            if (item->failures)
                g_hash_table_insert(clusters, &item->id, item);

    g_autoptr(GString) cases = g_string_new(NULL);
    Suite suite = {cases, report->project ?: "farm", clusters, failing, 0, 0};
    each_in (const NightTest, test, report->tests)
        add_case(&suite, test);

    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    add_escaped(xml, "  <testsuite name=\"", suite.name, "\"");
    g_string_append_printf(xml,
                           " tests=\"%u\" failures=\"%d\" errors=\"0\" skipped=\"%d\">\n%s  "
                           "</testsuite>\n</testsuites>\n",
                           report->tests->len, suite.failures, suite.skipped, cases->str);
    return g_string_free(xml, false);
}
