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

static const char trx[] =
    "<TestRun xmlns='http://microsoft.com/schemas/VisualStudio/TeamTest/2010'><Results>"
    "<UnitTestResult testId='1' testName='Fills' outcome='Passed'/>"
    "<UnitTestResult testId='2' testName='Pump.Drains' outcome='Failed'><Output>"
    "<StdOut>noise</StdOut><ErrorInfo>\n<Message>level was 4</Message>\n"
    "<StackTrace> at Pump.Drains()</StackTrace></ErrorInfo></Output></UnitTestResult>"
    "<UnitTestResult testName='Off' outcome='NotExecuted'/>"
    "<UnitTestResult testName='Rows' outcome='Failed'><InnerResults>"
    "<UnitTestResult testName='Rows (1)' outcome='Passed'/>"
    "<UnitTestResult testName='Rows (2)' outcome='Timeout'/></InnerResults></UnitTestResult>"
    "</Results><TestDefinitions>"
    "<UnitTest id='1'><TestMethod className='Pump, Tests, Version=1'/></UnitTest>"
    "<UnitTest id='2'><TestMethod className='Pump'/></UnitTest></TestDefinitions>"
    "<ResultSummary outcome='Failed'/></TestRun>";

static const char nunit[] =
    "<test-run result='Failed'><test-suite fullname='V' result='Failed' site='Child'>"
    "<failure><message>One or more child tests had errors</message></failure>"
    "<test-case name='Opens' fullname='V.Opens' result='Passed'/>"
    "<test-case fullname='V.Shuts' result='Failed'><failure><message>open</message>"
    "<stack-trace>at V.Shuts()</stack-trace></failure><output>noise</output></test-case>"
    "<test-case fullname='V.Maybe' result='Inconclusive'/>"
    "<test-case fullname='V.Bad' result='Skipped' label='Invalid'/></test-suite>"
    "<test-suite fullname='W' result='Failed' site='TearDown'>"
    "<failure><message>leak</message></failure><test-case fullname='W.A' result='Warning'/>"
    "</test-suite></test-run>";

static Results *parse(const char *text, size_t size, GError **error)
{
    g_autoptr(Results) results = results_new();
    return results_read(results, "r", text, size, error) ? g_steal_pointer(&results) : NULL;
}

/* "name:outcome(message) ...", then its problem or "cut", unless it is complete. */
static void assert_reads_as(const char *text, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Results) results = parse(text, strlen(text), &error);
    g_autoptr(GString) summary = g_string_new(error ? error->message : "");
    for (guint i = 0; results && i < results->cases->len; i++) {
        const CaseResult *result = results->cases->pdata[i];
        const char *outcome =
            outcome_is_failure(result->outcome) ? "fail" : outcome_name(result->outcome);
        g_string_append_printf(summary, "%s:%s", result->name, outcome);
        g_string_append_printf(summary, result->message ? "(%s) " : " ", result->message);
    }
    g_string_append(summary, results && !results->complete ? results->problem ?: "cut" : "");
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

static void trx_and_nunit_are_read(void)
{
    assert_reads_as(trx,
                    "Pump.Fills:pass Pump.Drains:fail(level was 4\n at Pump.Drains()) Off:skip "
                    "Rows (1):pass Rows (2):fail");
    assert_reads_as("<TestRun><Results><UnitTestResult testName='a' outcome='Passed'/></Results>"
                    "<ResultSummary outcome='Failed'><RunInfos><RunInfo outcome='Error'><Text>"
                    "The active test run was aborted.\nmore</Text></RunInfo></RunInfos>"
                    "</ResultSummary></TestRun>",
                    "a:pass the test run failed: The active test run was aborted.");
    assert_reads_as(nunit, "V.Opens:pass V.Shuts:fail(open\nat V.Shuts()) V.Maybe:skip V.Bad:fail "
                           "W:fail(leak) W.A:pass");
}

static void junit_is_judged_as_its_writers_mean_it(void)
{
    assert_reads_as("<testsuite tests='4'><testcase name='subtests'/></testsuite>",
                    "subtests:pass");
    assert_reads_as("<testsuite failures='1'><testcase name='a'><skipped type='todo'/><failure/>"
                    "</testcase></testsuite>",
                    "a:skip");
    assert_reads_as("<testsuite name='s' errors='1'><testcase name='a'/></testsuite>",
                    "a:pass s:fail(a failure is counted but not listed)");
    assert_reads_as("<testsuite><testcase name='a' status='notrun'>"
                    "<skipped message='Unable to find executable'/></testcase></testsuite>",
                    "a:fail(Unable to find executable)");
}

static void unescaped_names_lose_no_case(void)
{
    const char *const names[] = {"List<int>.Add", "a && b", "f(s: \"x\")", "G<\"a\">(\"<\", 'b')"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text = g_strdup_printf(
            "<assembly>\n<test name=\"%s\" result=\"Fail\"><failure><message><![CDATA[a[b[0]]>1]]>"
            "</message></failure></test>\n<test name=\"&lt;\" result=\"Skip\"><reason>1 < 2 & so"
            "</reason></test></assembly>",
            names[i]);
        g_autofree char *expected =
            g_strconcat(names[i], ":fail(a[b[0]]>1) <:skip(1 < 2 & so)", NULL);
        assert_reads_as(text, expected);
    }
}

static void tap_keeps_to_its_plan(void)
{
    assert_reads_as("1..1\nok 1\nok 2\n", "1:pass 2:pass test 2 is outside the plan 1..1");
    assert_reads_as("ok\nok\n1..1\n", "1:pass 2:pass test 2 is outside the plan 1..1");
    assert_reads_as("1..2\nok 1\nok 3\n", "1:pass 3:pass test 3 is outside the plan 1..2");
    assert_reads_as("1..2\nok 1 a\nok 1 a\n", "a:pass a (2):pass test 1 was reported twice");
    assert_reads_as("1..0\nok 1\n", "1:pass cut");
    assert_reads_as("Bail out!\n", "bailed out");
    assert_reads_as("1..1\nnot ok /a - ERROR\nBail out!\n", "bailed out: /a - ERROR");
    assert_reads_as("1..2\nok 2\nok 1\n", "2:pass 1:pass");
    assert_reads_as("1..1\nok 1 a\nok 1 b\n1..1\n1..1\nok 1 c\n", "a:pass b:pass c:pass");
    assert_reads_as("1..2\nnot ok 1 # SKIP\nnot ok 2 Ring#skip\n", "1:skip(SKIP) Ring#skip:fail");
}

static void tap_subtests_are_cases(void)
{
    assert_reads_as("    ok 1 - a # SKIP\n    1..1\nok 1 - s\n1..1\n", "s/a:skip(SKIP)");
    assert_reads_as("1..1\n        not ok 1 - c\n    not ok 1 - b\n    ok 2 - d\nnot ok 1 - a\n",
                    "a/b/c:fail a/d:pass");
    assert_reads_as("1..1\n    ok 1 - b\nnot ok 1 - a\n", "a/b:pass a:fail");
    assert_reads_as("1..1\n    not ok 1 - b\nnot ok 1 - a # TODO\n", "a:skip(TODO)");
    assert_reads_as("1..1\nok 1 - a\n  ---\n  out: |\n    not ok 1\n  ...\n", "a:pass");
    assert_reads_as("1..0\n# Subtest: a.js\nok 1 - a.js\n1..1\n", "a.js:skip");
    assert_reads_as("1..1\n    Bail out! no\nok 1\n", "bailed out: no");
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
    g_autoptr(Results) results = parse(wide, sizeof wide - 1, NULL);
    g_assert_cmpstr(((CaseResult *)results->cases->pdata[0])->name, ==, "x");
}

static void unfinished_results_say_so(void)
{
    assert_reads_as("", "");
    assert_reads_as("<assembly name=\"a\">\n<test name=\"t\" result=\"Pass\"></test>\n<te",
                    "t:pass cut");
    assert_reads_as("<testsuite><testcase name=\"t\"><fai", "t:skip cut");
    assert_reads_as("<assembly total='2'><test name='t' result='Pass'/></assembly>", "t:pass cut");
    assert_reads_as("1..2\nok 1\n", "1:pass cut");
    assert_reads_as("ok 1\n", "1:pass cut");
    assert_reads_as("1..1\nBail out! no\nok 1\n", "bailed out: no");
    assert_reads_as("1..0 # SKIP\n", "");
}

static void other_files_are_refused(void)
{
    assert_reads_as("hello\n", "r:1: this is not JUnit, xUnit, NUnit, TRX or TAP");
    assert_reads_as("\n<testsuite>\n<a></b>", "r:3:6: mismatched tag");
    assert_reads_as("<html>", "r:1:7: <html> does not start JUnit, xUnit, NUnit or TRX results");
    assert_reads_as("<!DOCTYPE a [<!ENTITY b 'c'>]><a/>",
                    "r:1:13: results may not declare entities");
}

static void no_prefix_is_complete(void)
{
    const char *const samples[] = {xunit, junit, trx, nunit};
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        for (size_t size = 2; size < strlen(samples[i]); size++) {
            g_autoptr(GError) error = NULL;
            g_autoptr(Results) results = parse(samples[i], size, &error);
            g_assert_no_error(error);
            g_assert_false(results->complete);
        }
    }
}

static void damage_gives_results_or_an_error(void)
{
    const char *const samples[] = {xunit, junit, tap, trx, nunit};
    for (int round = 0; round < 6000; round++) {
        g_autofree char *text = g_strdup(samples[round % G_N_ELEMENTS(samples)]);
        int size = (int)strlen(text);
        for (int i = 0; i <= round % 4; i++)
            text[g_test_rand_int_range(0, size)] = (char)g_test_rand_int();
        g_autoptr(GError) error = NULL;
        g_autoptr(Results) results = parse(text, (size_t)size, &error);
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
    g_test_add_func("/results/trx-and-nunit-are-read", trx_and_nunit_are_read);
    g_test_add_func("/results/junit-is-judged-as-its-writers-mean-it",
                    junit_is_judged_as_its_writers_mean_it);
    g_test_add_func("/results/unescaped-names-lose-no-case", unescaped_names_lose_no_case);
    g_test_add_func("/results/tap-keeps-to-its-plan", tap_keeps_to_its_plan);
    g_test_add_func("/results/tap-subtests-are-cases", tap_subtests_are_cases);
    g_test_add_func("/results/other-spellings-read-the-same", other_spellings_read_the_same);
    g_test_add_func("/results/unfinished-results-say-so", unfinished_results_say_so);
    g_test_add_func("/results/other-files-are-refused", other_files_are_refused);
    g_test_add_func("/results/no-prefix-is-complete", no_prefix_is_complete);
    g_test_add_func("/results/damage-gives-results-or-an-error", damage_gives_results_or_an_error);
    return g_test_run();
}
