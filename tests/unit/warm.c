/* Warm starts cannot be told from cold ones. */
#include "tests/support/runner_fixture.h"
#include "tests/support/support.h"

static char *field(const char *log, const char *name)
{
    const char *start = strstr(log, name);
    g_assert_nonnull(start);
    return g_strndup(start, strcspn(start, "\n"));
}

static void test_each_run_is_its_own(const void *data)
{
    const uint64_t seeds[] = {1, 2147483647, 22, 333, 0};
    const char *const differing[] = {"pid=", "tid=", "random="};
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(Job) job = fixture_job(GPOINTER_TO_INT(data), "@ identity {seed}-{seed_hex}");
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *cold_ending = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++) {
        g_autoptr(RunReport) report = fixture_run_warm(runner, job, seeds[i]);
        fixture_assert(report, OUTCOME_WRONG_EXIT, "exit status 1");
        g_assert_cmpint(report->result.warm, ==, i > 0);

        g_autofree char *log = fixture_artifact(report, ARTIFACT_LOG);
        unsigned seed = (unsigned)seeds[i];
        g_autofree char *start = g_strdup_printf("arg=%u-%x\nenv=s%us\n", seed, seed, seed);
        g_assert_true(g_str_has_prefix(log, start));
        g_assert_nonnull(strstr(log, "fresh=0,-1,3,0\n"));
        for (size_t f = 0; f < G_N_ELEMENTS(differing); f++)
            g_assert_true(g_hash_table_add(seen, field(log, differing[f])));

        /* Its mappings, by path, and its capabilities. */
        const char *ending = strchr(strstr(log, "tid="), '\n');
        cold_ending = cold_ending ? cold_ending : g_strdup(ending);
        g_assert_cmpstr(ending, ==, cold_ending);
    }
}

static void check_evidence(const char *command, Outcome outcome, const char *function)
{
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(Job) job = fixture_job(ARCH_AARCH64, command);
    for (int i = 0; i < 3; i++) {
        g_autoptr(RunReport) report = fixture_run_warm(runner, job, 7);
        fixture_assert(report, outcome, NULL);
        g_assert_cmpint(report->result.warm, ==, i > 0);
        g_assert_nonnull(fixture_thread_in(report, function));
        g_assert_cmpuint(((RunFailure *)report->failures->pdata[0])->evidence->threads->len, ==, 2);
    }
}

static void test_evidence(void)
{
    check_evidence("@ crash", OUTCOME_CRASH, "fault_here");
    check_evidence("@ deadlock", OUTCOME_HANG, "wait_here");
}

/* The agent replaces the sandbox's mounts once they are 5 s old. A snapshot opens each descriptor
 * again by its path, so standard input must not be on the old ones. */
static void test_input_keeps_its_path(void)
{
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(Job) job = fixture_job(ARCH_X86_64, "sh -c 'readlink /proc/$$/fd/0; exit 5'");
    for (int i = 0; i < 4; i++) {
        if (i == 2)
            g_usleep(6 * G_USEC_PER_SEC);
        g_autoptr(RunReport) report = fixture_run_warm(runner, job, 7);
        g_autofree char *log = fixture_artifact(report, ARTIFACT_LOG);
        g_assert_cmpint(report->result.warm, ==, i > 0);
        g_assert_cmpstr(log, ==, "/dev/null\n");
    }
}

static void test_run_that_kills_the_zygote(void)
{
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(Job) job = fixture_job(ARCH_X86_32, "sh -c 'kill -STOP -1; kill -KILL -1; exit 5'");
    for (int i = 0; i < 5; i++) {
        g_autoptr(RunReport) report = fixture_run_warm(runner, job, 7);
        fixture_assert(report, OUTCOME_WRONG_EXIT, "exit status 5");
    }
}

static void test_failure_only_when_warm_is_ours(void)
{
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(Job) job = fixture_job(ARCH_ARM32, "@ fail_when_warm");
    for (int i = 0; i < 4; i++) {
        g_autoptr(RunReport) report = fixture_run_warm(runner, job, 7);
        fixture_assert(report, OUTCOME_PASS, NULL);
        g_assert_false(report->result.warm);
    }
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    fixture_add_for_each_arch("/warm/own", test_each_run_is_its_own);
    g_test_add_func("/warm/evidence", test_evidence);
    g_test_add_func("/warm/input", test_input_keeps_its_path);
    g_test_add_func("/warm/zygote-killed", test_run_that_kills_the_zygote);
    g_test_add_func("/warm/only-when-warm", test_failure_only_when_warm_is_ours);
    return g_test_run();
}
