/* A test's case fails only for a cluster that fails the night, so that CI's two verdicts agree. */
#include "base/json_items.h"
#include "base/text.h"
#include "controller/report/night/night_report.h"
#include "controller/store/nights.h"

typedef struct {
    GString *cases;
    const char *suite;
    json_t *clusters; /* These two are by id. */
    json_t *offenders;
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

static void add_case(Suite *suite, const json_t *test)
{
    bool quarantined = json_get_bool(test, "quarantined");
    g_autoptr(GString) seen = g_string_new(NULL);
    const json_t *offender = NULL;
    each_item (id, json_object_get(test, "clusters")) {
        const char *number = json_string_value(id);
        const json_t *cluster = json_object_get(suite->clusters, number);
        offender = offender ?: json_object_get(suite->offenders, number);
        if (cluster)
            g_string_append_printf(seen, "%s: cluster %s, %s (%s); see `farm show %s`\n",
                                   json_get_text(cluster, "news"), number,
                                   json_get_text(cluster, "title"), json_get_text(cluster, "text"),
                                   number);
    }

    GString *xml = suite->cases;
    char seconds[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(seconds, sizeof seconds, "%.3f",
                    json_number_value(json_object_get(test, "seconds")));
    add_escaped(xml, "    <testcase classname=\"", suite->suite, "\"");
    add_escaped(xml, " name=\"", json_get_text(test, "test"), "\"");
    add_escaped(xml, " time=\"", seconds, "\">");
    if (offender && !quarantined) {
        suite->failures++;
        add_escaped(xml, "<failure message=\"", json_get_text(offender, "title"), "\">");
        add_escaped(xml, "", seen->str, "</failure>");
    } else if (seen->len || !json_get_int(test, "runs")) {
        /* It did not pass, and must not look as if it had. */
        const char *why = !seen->len
                              ? json_get_text(test, "untested") ?: "the run ended before its turn"
                          : quarantined ? "failed in quarantine"
                                        : "failed, in ways that do not fail the night";
        suite->skipped++;
        add_escaped(xml, "<skipped message=\"", why, "\">");
        add_escaped(xml, "", seen->str, "</skipped>");
    }
    g_string_append(xml, "</testcase>\n");
}

char *night_report_junit(Store *store, const json_t *digest, FailOn fail_on, GError **error)
{
    g_autoptr(json_t) tests = store_night_tests(store, json_get_int(digest, "since"), error);
    if (!tests)
        return NULL;
    g_autoptr(json_t) offenders = night_report_offenders(digest, fail_on);
    g_autoptr(json_t) clusters = json_object();
    for (const NightSection *section = night_sections; section->key; section++)
        each_item (item, json_object_get(digest, section->key))
            if (json_object_get(item, "count"))
                json_object_set(clusters, json_get_text(item, "id"), (json_t *)item);

    g_autoptr(GString) cases = g_string_new(NULL);
    Suite suite = {cases, json_get_text(digest, "project") ?: "farm", clusters, offenders, 0, 0};
    each_item (test, tests)
        add_case(&suite, test);

    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    add_escaped(xml, "  <testsuite name=\"", suite.suite, "\"");
    g_string_append_printf(xml,
                           " tests=\"%zu\" failures=\"%d\" errors=\"0\" skipped=\"%d\">\n%s  "
                           "</testsuite>\n</testsuites>\n",
                           json_array_size(tests), suite.failures, suite.skipped, cases->str);
    return g_string_free(xml, false);
}
