/* The logs are cut down from what each framework prints. */
#include "triage/log/log_cases.h"
#include "base/list.h"
#include "tests/support/support.h"
#include "triage/log/error_line.h"
#include "triage/log/frameworks.h"

#define DASHES "-------------------------------------------------------------------------------\n"
#define DOTS "...............................................................................\n"
#define EQUALS "======================================================================\n"

/* "name(quote) ...", then what else is known. */
static void assert_reads_as(const char *log, int exit_code, const char *expected)
{
    g_autoptr(Results) results = log_cases_read(log, strlen(log), exit_code);
    g_autoptr(GString) text = g_string_new(results ? "" : "nothing");
    for (guint i = 0; results && i < results->cases->len; i++) {
        const CaseResult *result = results->cases->pdata[i];
        const char *message = result->quote ?: result->message ?: "";
        if (outcome_is_failure(result->outcome))
            g_string_append_printf(text, "%s(%.*s)%s ", result->name, (int)strcspn(message, "\n"),
                                   message, result->died ? "died" : "");
    }
    if (results && results->running_case)
        g_string_append_printf(text, "running %s", results->running_case);
    else if (results)
        g_string_append(text, results->untested ? "untested" : results->complete ? "" : "cut");
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

static void gtest_is_read(void)
{
    const char *log = "[ RUN      ] R.A\n[       OK ] R.A (0 ms)\n[ RUN      ] P/R.B/1\n"
                      "noiser.cc:4: Failure\nValue of: x\n  Actual: false\n"
                      "[  FAILED  ] P/R.B/1, where GetParam() = 3 (0 ms)\n"
                      "[==========] 2 tests from 2 test suites ran. (0 ms total)\n"
                      "[  PASSED  ] 1 test.\n[  FAILED  ] 1 test, listed below:\n"
                      "[  FAILED  ] P/R.B/1, where GetParam() = 3\n";
    assert_reads_as(log, 1, "P/R.B/1(Value of: x Actual: false)");
    assert_reads_as(log, 0, "P/R.B/1(Value of: x Actual: false)");
    assert_reads_as("2027-01-02T03:04:05.6Z \x1b[0;31m[  FAILED  ] \x1b[mR.A (1 ms)\r\n"
                    "2027-01-02T03:04:05.7Z [ RUN      ] R.B\r\n",
                    -1, "R.A() running R.B");
    assert_reads_as("[ RUN      ] R.Exits\n", 0, "running R.Exits");
}

static void go_is_read(void)
{
    assert_reads_as("--- FAIL: TestA (0.00s)\n    a_test.go:4: starting\n    a_test.go:5: got 2\n"
                    "--- FAIL: TestB (0.00s)\n    --- FAIL: TestB/c (0.00s)\n"
                    "        a_test.go:9: bad\nFAIL\n",
                    1, "TestA(got 2) TestB/c(bad)");
    assert_reads_as("=== RUN   TestA\n    a_test.go:5: got 2\n--- FAIL: TestA (0.00s)\nFAIL\n"
                    "FAIL\tm/a\t0.1s\n--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tm/b\t0.1s\nFAIL\n",
                    1, "m/a.TestA(got 2) m/b.TestA()");
    assert_reads_as("--- FAIL: TestA (0.00s)\n--- FAIL: TestB (0.00s)\npanic: nil map\n", 2,
                    "TestA() running TestB");
}

static void rust_and_python_are_read(void)
{
    assert_reads_as("test t::a ... FAILED\ntest t::b ... \nFAILED\n\nfailures:\n\n"
                    "---- t::a stdout ----\nError: \"bad\"\n\nfailures:\n    t::a\n    t::b\n\n"
                    "test result: FAILED. 0 passed; 2 failed; 0 ignored\n",
                    101, "t::a(Error: \"bad\") t::b()");
    assert_reads_as("FAILED t.py::test_a[x - y] - assert 1 == 3\nERROR t.py::T::test_b\n"
                    "=== 1 failed, 2 passed, 1 error in 0.04s ===\n",
                    1, "t.py::test_a[x - y](assert 1 == 3) t.py::T::test_b()");
    assert_reads_as("=== FAILURES ===\n___ test_a ___\nE   assert 0\n_ _ _ _\n1 failed in 0.1s\n",
                    1, "test_a(assert 0)");
    assert_reads_as(EQUALS "FAIL: test_a (t.T.test_a) (i=1)\nAssertionError: 1 != 2\n" EQUALS
                           "ERROR: test_b (t.T)\nKeyError: 'k'\nFAILED (failures=1, errors=1)\n",
                    1, "t.T.test_a(AssertionError: 1 != 2) test_b (t.T)(KeyError: 'k')");
}

static void catch2_is_read(void)
{
#define FAILED_CASE                                                                                \
    DASHES "wraps\n  twice\n" DASHES "c.cc:4\n" DOTS "\nc.cc:4: FAILED:\n  CHECK( x )\n"
    assert_reads_as(FAILED_CASE "\ntest cases: 2 | 1 passed | 1 failed\n", 42,
                    "wraps twice(CHECK( x ))");
    assert_reads_as(FAILED_CASE "\ntest cases: 2 | 1 passed | 1 failed as expected\n", 0,
                    "nothing");
    assert_reads_as(FAILED_CASE DASHES "may\n" DASHES "c.cc:9\n" DOTS "\nc.cc:9: FAILED:\n\n"
                                       "test cases: 2 | 1 failed | 1 failed as expected\n",
                    1, "some of: may, wraps twice()");
    assert_reads_as(FAILED_CASE "due to a fatal error condition:\n\ntest cases: 1 | 1 failed\n", -1,
                    "running wraps twice");
}

static void tap_needs_no_numbers(void)
{
    assert_reads_as("1..2\nok\nnot ok\n", 0, "2()");
    assert_reads_as("not ok - a\nok - b\n1..2\n", 0, "a()");
    assert_reads_as("1..3\nok\nok\n", 0, "cut");
    assert_reads_as("Bail out! ERROR: no database\n", 0, "cut");
    assert_reads_as("Bail out! Ring:ERROR:a.c:3:f: assertion failed: (x)\n", -1, "nothing");
    assert_reads_as("1..3 are free\nok\n", 0, "nothing");
}

static void help_and_lists_test_nothing(void)
{
    assert_reads_as("This program contains tests written using Google Test. You can use the\n", 0,
                    "untested");
    assert_reads_as("a: test\nb: test\n\n2 tests, 0 benchmarks\n", 0, "untested");
}

static void harnesses_are_read(void)
{
    assert_reads_as("1/3 Test #1: a .....***Failed    0.00 sec\nerror: bad\n"
                    "2/3 Test #2: b .....Subprocess aborted***Exception:   0.00 sec\n"
                    "3/3 Test #3: c .....***Failed    0.00 sec\n--- FAIL: TestA (0.00s)\nFAIL\n"
                    "\n0% tests passed, 3 tests failed out of 3\n",
                    8, "a(error: bad) b(Subprocess aborted)died c/TestA()");
    assert_reads_as(
        "1: --- FAIL: TestA (0.00s)\nFAIL\n1/1 Test #1: will_fail ...   Passed  0.00 sec\n"
        "100% tests passed, 0 tests failed out of 1\n",
        0, "nothing");
    assert_reads_as("1/2 x:unit / a b FAIL  0.01s   exit status 1\n2/2 c EXPECTEDFAIL 0.01s\n\n"
                    "Ok:  0\nFail:  1\nFull log written to testlog.txt\n",
                    1, "x:unit / a b(exit status 1)");
    assert_reads_as("building\n1..2\nok 1 - a\nnot ok 2 - b\n# got 3\n", 0, "b(got 3)");
    assert_reads_as("starting\nBail out! no disk\n", 0, "cut");
    assert_reads_as("PASS: a\nFAIL: b\n# TOTAL: 2\n# PASS:  1\n# FAIL:  1\n", 2, "b()");
}

static void a_run_of_no_tests_is_untested(void)
{
    const char *const logs[] = {
        "[==========] 0 tests from 0 test suites ran. (0 ms total)\n[  PASSED  ] 0 tests.\n",
        "testing: warning: no tests to run\nPASS\n",
        "ok  \tm/a\t0.002s [no tests to run]\n",
        "=== RUN   TestA\n--- SKIP: TestA (0.00s)\nPASS\nok  \tm/a\t0.002s\n",
        "running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored; 0 measured\n",
        "1 skipped, 7 deselected in 0.01s\n",
        "Ran 2 tests in 0.000s\n\nOK (skipped=2)\n",
        "No tests were found!!!\n",
        "No suitable tests defined.\n",
        "1..0 # SKIP no disk\n",
        "1..1\nok 1 # SKIP\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++)
        assert_reads_as(logs[i], 0, "untested");
    assert_reads_as("=== no tests ran in 0.02s ===\n", 5, "untested");
    assert_reads_as("[  PASSED  ] 0 tests.\n", 1, "nothing");
}

static void other_passing_logs_say_nothing(void)
{
    const char *const logs[] = {
        "ok  \tm/a\t0.002s [no tests to run]\nok  \tm/b\t0.1s\n",
        "PASS\ntesting: warning: no tests to run\nPASS\n",
        "test result: ok. 3 passed; 0 failed\ntest result: ok. 0 passed; 0 failed\n",
        "Ran 12 tests in 0.000s\n\nOK (skipped=2)\n",
        "=== 1 passed, 1 skipped in 0.01s ===\n",
        "leaks TOTAL: 0\nversion 1..0\n",
        "1..10\nok\n",
        "ok 10\n1..10\n",
        "--- FAIL: TestQuoted (0.00s)\nPASS\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++)
        assert_reads_as(logs[i], 0, "nothing");
}

static void the_error_line_is_the_last_that_is_no_summary(void)
{
    const char *const logs[][2] = {
        {"error: first\nring.c:4: check failed: full\ncleaning up\n1 of 9 tests failed\nFAILED\n"
         "errors: 1\nmake: *** [Makefile:2: check] Error 1",
         "ring.c:4: check failed: full"},
        {"test 3 failed\n", "test 3 failed"},
        {"test_error_paths\nerror handling ... ok\n", ""},
        {"BZh\x01q\xd5-\x02n{\xfezip: cannot write\n", "zip: cannot write"},
        {"cannot ring\a\n", "cannot ring\\x07"},
        {"cannot open caf\xe9.txt\n", "cannot open caf\ufffd.txt"},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++) {
        g_autofree char *line = error_line_find(logs[i][0], strlen(logs[i][0]));
        g_assert_cmpstr(line, ==, logs[i][1]);
    }
}

static void every_pattern_compiles(void)
{
    g_assert_cmpuint(frameworks_get()->len, >, 0);
    each_in (Framework, framework, frameworks_get())
        for (int which = 0; which < FRAMEWORK_PATTERN_COUNT; which++)
            g_assert_false(framework_find(framework, which, "hello\n", 6, NULL));
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/log-cases/gtest-is-read", gtest_is_read);
    g_test_add_func("/log-cases/go-is-read", go_is_read);
    g_test_add_func("/log-cases/rust-and-python-are-read", rust_and_python_are_read);
    g_test_add_func("/log-cases/catch2-is-read", catch2_is_read);
    g_test_add_func("/log-cases/tap-needs-no-numbers", tap_needs_no_numbers);
    g_test_add_func("/log-cases/help-and-lists-test-nothing", help_and_lists_test_nothing);
    g_test_add_func("/log-cases/harnesses-are-read", harnesses_are_read);
    g_test_add_func("/log-cases/a-run-of-no-tests-is-untested", a_run_of_no_tests_is_untested);
    g_test_add_func("/log-cases/other-passing-logs-say-nothing", other_passing_logs_say_nothing);
    g_test_add_func("/log-cases/the-error-line-is-the-last-that-is-no-summary",
                    the_error_line_is_the_last_that_is_no_summary);
    g_test_add_func("/log-cases/every-pattern-compiles", every_pattern_compiles);
    return g_test_run();
}
