#include "jobs/results/results.h"
#include "base/error.h"
#include "tests/support/support.h"

static const char xunit[] =
    "<assemblies>\n<assembly name=\"\" total=\"3\"><collection>\n"
    "<test name=\"A.Pass()\" result=\"Pass\"><output><![CDATA[fine]]></output></test>\n"
    "<test name=\"A.Fail()\" result=\"Fail\"><failure exception-type=\"System.Exception\">\n"
    "  <message><![CDATA[\x1b[31mbad\x01 \xff]]></message>\n"
    "  <stack-trace><![CDATA[   at A.Fail()]]></stack-trace></failure></test>\n"
    "<test name=\"A.Skip()\" result=\"Skip\"><reason><![CDATA[not here]]></reason></test>\n"
    "</collection></assembly></assemblies>";

static const char junit[] =
    "\n<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites><testsuite name=\"s\" "
    "tests=\"5\">"
    "<testcase classname=\"c\" name=\"café\"><system-out>error&#x1B;</system-out></testcase>"
    "<testcase name=\"fails\"><failure message=\"why\">why\n at here</failure></testcase>"
    "<testcase name=\"flaky\"><flakyError message=\"once\"/></testcase>"
    "<testcase name=\"skips\"><skipped/></testcase><testcase name=\"off\" status=\"notrun\"/>"
    "<error message=\"set-up\"/></testsuite></testsuites>";

static const char tap[] =
    "noise\r\nTAP version 13\r\n1..6\r\nok 1 - one \\# two\r\n"
    "not ok 2 broken\r\n  ---\r\n  got: 3\r\n  ...\r\n    not ok 1 - inner\r\n"
    "ok 3 # SKIP no disk\r\nnot ok 4 - later # todo\r\nokay\r\nok\r\nok 6 - last\r\n";

/* "name:outcome(message) ...", then "cut" unless it is complete. */
static void assert_reads_as(const char *text, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Results) results = results_parse("r", text, strlen(text), &error);
    g_autoptr(GString) summary = g_string_new(error ? error->message : "");
    for (guint i = 0; results && i < results->cases->len; i++) {
        const CaseResult *result = results->cases->pdata[i];
        const char *outcome =
            outcome_is_failure(result->outcome) ? "fail" : outcome_name(result->outcome);
        g_string_append_printf(summary, "%s:%s", result->name, outcome);
        g_string_append_printf(summary, result->message ? "(%s) " : " ", result->message);
    }
    g_string_append(summary, results && !results->complete ? "cut" : "");
    g_assert_cmpstr(g_strchomp(summary->str), ==, expected);
}

static void each_format_is_read(void)
{
    assert_reads_as(xunit,
                    "A.Pass():pass A.Fail():fail(System.Exception: bad \ufffd\n   at A.Fail()) "
                    "A.Skip():skip(not here)");
    assert_reads_as(junit,
                    "c.café:pass fails:fail(why\n at here) flaky:fail(once) skips:skip off:skip "
                    "s:fail(set-up)");
    assert_reads_as(tap, "one # two:pass broken:fail(got: 3) 3:skip(SKIP no disk) later:skip(todo) "
                         "5:pass last:pass");
}

static void other_spellings_read_the_same(void)
{
    const char *const forms[] = {
        "1..2\nok 1 - a b\nnot ok 2 - é\n",
        "\ufeff1..2\rok 1 - a b\rnot ok 2 - é",
        "1..2\u00a0\nok\u00a01 – a\u00a0b\nnot\u00a0ok\u00a02\u00a0—\u00a0e\u0301\n",
        "\ufeff<TestSuite><TestCase Name='a b'/><TestCase Name='e\u0301'><Failure/></TestCase>"
        "</TestSuite>",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        assert_reads_as(forms[i], "a b:pass é:fail");

    static const char wide[] = "\xff\xfeo\0k\0 \0x\0";
    g_autoptr(Results) results = results_parse("r", wide, sizeof wide - 1, NULL);
    g_assert_cmpstr(((CaseResult *)results->cases->pdata[0])->name, ==, "x");
}

static void unfinished_results_say_so(void)
{
    assert_reads_as("", "cut");
    assert_reads_as("<assembly name=\"a\">\n<test name=\"t\" result=\"Pass\"></test>\n<te",
                    "t:pass cut");
    assert_reads_as("<testsuite><testcase name=\"t\"><fai", "t:skip cut");
    assert_reads_as("<testsuite tests=\"2\"><testcase name=\"t\"/></testsuite>", "t:pass cut");
    assert_reads_as("1..2\nok 1\n", "1:pass cut");
    assert_reads_as("ok 1\n", "1:pass cut");
    assert_reads_as("1..1\nBail out! no\nok 1\n", "cut");
    assert_reads_as("1..0 # SKIP\n", "");
}

static void other_files_are_refused(void)
{
    assert_reads_as("hello\n", "r:1: this is not xUnit, JUnit or TAP");
    assert_reads_as("\n<testsuite>\n<a></b>", "r:3:6: mismatched tag");
    assert_reads_as("<html>", "r:1:7: <html> does not start xUnit or JUnit results");
    assert_reads_as("<!DOCTYPE a [<!ENTITY b 'c'>]><a/>",
                    "r:1:13: results may not declare entities");
}

static void no_prefix_is_complete(void)
{
    const char *const samples[] = {xunit, junit};
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        for (size_t size = 0; size < strlen(samples[i]); size++) {
            g_autoptr(GError) error = NULL;
            g_autoptr(Results) results = results_parse("r", samples[i], size, &error);
            g_assert_no_error(error);
            g_assert_false(results->complete);
        }
    }
}

static void damage_gives_results_or_an_error(void)
{
    const char *const samples[] = {xunit, junit, tap};
    for (int round = 0; round < 6000; round++) {
        g_autofree char *text = g_strdup(samples[round % 3]);
        int size = (int)strlen(text);
        for (int i = 0; i <= round % 4; i++)
            text[g_test_rand_int_range(0, size)] = (char)g_test_rand_int();
        g_autoptr(GError) error = NULL;
        g_autoptr(Results) results = results_parse("r", text, (size_t)size, &error);
        g_assert_true(!results == error_is(error, ERROR_USAGE));
        for (guint i = 0; results && i < results->cases->len; i++)
            g_assert_true(
                g_utf8_validate(((CaseResult *)results->cases->pdata[i])->name, -1, NULL));
    }
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/results/each-format-is-read", each_format_is_read);
    g_test_add_func("/results/other-spellings-read-the-same", other_spellings_read_the_same);
    g_test_add_func("/results/unfinished-results-say-so", unfinished_results_say_so);
    g_test_add_func("/results/other-files-are-refused", other_files_are_refused);
    g_test_add_func("/results/no-prefix-is-complete", no_prefix_is_complete);
    g_test_add_func("/results/damage-gives-results-or-an-error", damage_gives_results_or_an_error);
    return g_test_run();
}
