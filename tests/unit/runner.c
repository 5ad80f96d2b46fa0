/* Outcomes and evidence, from real runs on every architecture. */
#include <signal.h>
#include <sys/stat.h>

#include "base/list.h"
#include "base/process.h"
#include "base/units.h"
#include "tests/support/runner_fixture.h"
#include "tests/support/support.h"
#include "workers/sandbox/host_features.h"

static RunReport *run_until(Job *job, Micros timeout)
{
    job_seal(job);
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, 7, timeout);
    return runner_run(runner, spec, NULL);
}

static void test_pass_and_crash(const void *data)
{
    Arch arch = GPOINTER_TO_INT(data);
    g_autoptr(RunReport) passed = fixture_run_command(arch, "@ pass");
    fixture_assert(passed, OUTCOME_PASS, NULL);
    g_assert_cmpuint(passed->artifacts->len, ==, 0);
    g_assert_cmpint(passed->result.cpu, >, 0);

    /* Neither a wrapper, nor its ulimit, nor a folder that cannot be written loses the core. */
    g_autoptr(RunReport) crashed =
        fixture_run_command(arch, "sh -c 'ulimit -c 0; \"$CONDUCT\" crash /usr; exit 1'");
    fixture_assert(crashed, OUTCOME_CRASH, "SIGSEGV");
    g_assert_true(fixture_thread_in(crashed, "fault_here")->signalled);
    g_autofree char *exe = fixture_artifact(crashed, ARTIFACT_EXE);
    g_assert_nonnull(exe);
    each_in (const Artifact, artifact, crashed->artifacts) {
        struct stat status;
        g_assert_cmpint(artifact->kind, !=, ARTIFACT_LIBRARY);
        g_assert_cmpint(fstat(artifact->fd, &status), ==, 0);
        g_assert_cmpint(status.st_blocks * 512, <, 8 * MIB);
    }
}

static void test_untouched_memory_is_left_out(const void *data)
{
    g_autoptr(RunReport) report = fixture_run_command(GPOINTER_TO_INT(data), "@ reserve_and_crash");
    fixture_assert(report, OUTCOME_CRASH, NULL);
    g_assert_nonnull(fixture_thread_in(report, "fault_here"));
    int cores = 0;
    each_in (const Artifact, artifact, report->artifacts) {
        g_assert_cmpint(lseek(artifact->fd, 0, SEEK_END), <, 128 * MIB);
        cores += artifact->kind == ARTIFACT_CORE;
    }
    g_assert_cmpint(cores, ==, 1);
}

static void test_deadlock(const void *data)
{
    g_autoptr(RunReport) report =
        fixture_run_command(GPOINTER_TO_INT(data), "sh -c '\"$CONDUCT\" deadlock deaf; exit 0'");
    fixture_assert(report, OUTCOME_HANG, "deadlock");
    g_assert_false(report->result.computing);
    g_assert_false(fixture_thread_in(report, "wait_here")->running);
    g_assert_cmpint(((RunFailure *)report->failures->pdata[0])->evidence->signal, ==, 0);
}

static void test_other_deadlocks(void)
{
    g_autoptr(RunReport) watched = fixture_run_command(ARCH_ARM32, "@ deadlock_with_watchdog");
    fixture_assert(watched, OUTCOME_HANG, "deadlock");
    g_autoptr(RunReport) disarmed = fixture_run_command(ARCH_AARCH64, "@ deadlock_after_alarm");
    fixture_assert(disarmed, OUTCOME_HANG, "deadlock");
    g_autoptr(RunReport) on_socket = fixture_run_command(ARCH_X86_32, "@ wait_on_socket");
    fixture_assert(on_socket, OUTCOME_HANG, "deadlock");
}

static void test_children_are_emulated(const void *data)
{
    Arch arch = GPOINTER_TO_INT(data);
    g_autoptr(RunReport) report = fixture_run_command(arch, "sh -c 'env -i \"$CONDUCT\" machine'");
    g_autofree char *log = fixture_artifact(report, ARTIFACT_LOG);
    g_assert_nonnull(strstr(log, " qemu-"));
}

static void test_spin(void)
{
    g_autoptr(Job) job = fixture_job(ARCH_ARM32, "@ spin deaf");
    g_autoptr(RunReport) report = run_until(job, SECOND);
    fixture_assert(report, OUTCOME_HANG, "timed out");
    g_assert_true(report->result.computing);
    g_assert_true(fixture_thread_in(report, "spin_here")->running);
    g_assert_false(fixture_thread_in(report, "in_thread")->running);
}

static void *run_sleeper(void *job)
{
    return fixture_run_once(job);
}

static void test_sleepers_are_not_deadlocked(void)
{
    const char *const commands[] = {"@ nap", "@ wait_for_alarm", "@ wait_for_alarm_in_thread",
                                    "@ wait_for_timerfd", "@ wait_on_socket 1"};
    g_autoptr(GPtrArray) jobs = list_new(job_unref);
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(commands); i++) {
        Job *job = fixture_job(arch_host(), commands[i / 2]);
        job->engine = i % 2 ? ENGINE_NATIVE : ENGINE_QEMU_USER;
        g_ptr_array_add(jobs, job);
        g_ptr_array_add(threads, g_thread_new("sleeper", run_sleeper, job));
    }
    each_in (GThread, thread, threads) {
        g_autoptr(RunReport) report = g_thread_join(thread);
        fixture_assert(report, OUTCOME_PASS, NULL);
    }
}

static void test_native(void)
{
    const struct {
        const char *command;
        Outcome outcome;
        const char *function;
    } cases[] = {{"@ crash /tmp", OUTCOME_CRASH, "fault_here"},
                 {"@ check", OUTCOME_ASSERT, "check"},
                 {"@ deadlock deaf", OUTCOME_HANG, "wait_here"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Job) job = fixture_job(arch_host(), cases[i].command);
        job->engine = ENGINE_NATIVE;
        g_autoptr(RunReport) report = fixture_run_once(job);
        fixture_assert(report, cases[i].outcome, NULL);
        if (host_features_get()->cores != CORES_ELSEWHERE && host_features_get()->cores_allowed)
            g_assert_nonnull(fixture_thread_in(report, cases[i].function));
        else
            g_test_skip("this host gives no native cores, so the stacks were not checked");
    }
}

static void test_environment(void)
{
    g_autoptr(Job) job = fixture_job(ARCH_X86_64, "sh -c 'env; exit 1'");
    job->env = g_environ_setenv(job->env, "QEMU_STRACE", "a,b", TRUE);
    job->env = g_environ_setenv(job->env, "LD_LIBRARY_PATH", "/usr/lib", TRUE);
    g_autoptr(RunReport) report = fixture_run_once(job);
    g_autofree char *log = fixture_artifact(report, ARTIFACT_LOG);
    g_assert_nonnull(strstr(log, "QEMU_STRACE=a,b\n"));
    g_assert_nonnull(strstr(log, "LD_LIBRARY_PATH=/usr/lib\n"));
    g_assert_nonnull(strstr(log, "SEED=s7s\n"));
    g_assert_null(strstr(log, "FARM_"));
    g_assert_null(strstr(log, "brk("));
}

static void test_child_of_threaded_parent_starts_thread(void)
{
    g_autoptr(RunReport) report = fixture_run_command(ARCH_ARM32, "@ fork_with_threads");
    fixture_assert(report, OUTCOME_PASS, NULL);
}

static void test_infra_errors(void)
{
    g_free(support_shell(fixture_folder(),
                         "printf '#!/bin/sh\\r\\ntrue\\r\\n' >crlf; printf '#!/bin/nosh\\n' >nosh;"
                         "chmod +x crlf nosh; echo 'int f(void){return 0;}' >f.c;"
                         "echo 'int f(void); int main(void){return f();}' >m.c;"
                         "cc=aarch64-linux-gnu-gcc; $cc -shared f.c -o libf.so;"
                         "$cc m.c -L. -lf -o needs-f; rm libf.so"));
    const char *const cases[][2] = {{"./absent", "No such file"}, {"./f.c", "Permission denied"},
                                    {"./crlf", "CRLF"},           {"./nosh", "/bin/nosh"},
                                    {"./needs-f", "libf.so"},     {"sh -c absent", "not found"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RunReport) report = fixture_run_command(ARCH_AARCH64, cases[i][0]);
        fixture_assert(report, OUTCOME_INFRA, cases[i][1]);
    }
    g_autoptr(Job) job = fixture_job(ARCH_AARCH64, "@ pass");
    job->cpu = g_strdup("no-such-model");
    g_autoptr(RunReport) report = fixture_run_once(job);
    fixture_assert(report, OUTCOME_INFRA, "no-such-model");
}

static RunReport *run_script(const char *script, const char *results)
{
    g_autoptr(Job) job = fixture_job(ARCH_AARCH64, "sh -c SCRIPT");
    g_free(job->command[2]);
    job->command[2] = g_strdup(script);
    job->rules.results = g_strdup(results);
    job->rules.case_pattern = g_strdup("^start (.*)");
    job->crash_files = g_strdupv((GStrv)STRINGS("report-*.txt"));
    job->rules.fail_patterns = g_strdupv((GStrv)STRINGS("^FATAL"));
    job->rules.skip_patterns = g_strdupv((GStrv)STRINGS("SKIPPING"));
    job->rules.pass_patterns = g_strdupv((GStrv)(results ? NULL : STRINGS("^done$")));
    g_array_append_vals(job->rules.skip_codes, &(int){77}, 1);
    return fixture_run_once(job);
}

static void test_rules(void)
{
    g_free(support_write(fixture_folder(), "stale.tap", "1..1\nok 1 - a\n"));
    const struct {
        const char *script;
        const char *results;
        Outcome outcome;
        const char *reason;
    } cases[] = {
        {"echo done", NULL, OUTCOME_PASS, NULL},
        {"echo done; exit 3", NULL, OUTCOME_WRONG_EXIT, "exit status 3"},
        {"true", NULL, OUTCOME_WRONG_EXIT, "did not print"},
        {"echo FATAL x; echo SKIPPING; echo done", NULL, OUTCOME_WRONG_EXIT, "FATAL x"},
        {"echo SKIPPING", NULL, OUTCOME_SKIP, "SKIPPING"},
        {"exit 77", NULL, OUTCOME_SKIP, "77"},
        {"echo SKIPPING; \"$CONDUCT\" crash; exit 1", NULL, OUTCOME_CRASH, NULL},
        {"\"$CONDUCT\" crash; echo done", NULL, OUTCOME_CRASH, "killed by SIGSEGV"},
        {"echo 1..1; echo ok 1", "-", OUTCOME_PASS, NULL},
        {"echo 1..2; echo ok 1", "-", OUTCOME_WRONG_EXIT, "before its last case"},
        {"echo 1..1; echo 'ok 1 # SKIP'", "-", OUTCOME_SKIP, "every case"},
        {"printf '1..2\\nok 1\\nnot ok 2\\n' >new.tap", "*.tap", OUTCOME_WRONG_EXIT, "1 of 2"},
        {"true", "*.tap", OUTCOME_SKIP, "no results file"},
        {"echo 1..1; echo ok 1; echo ok 2", "-", OUTCOME_WRONG_EXIT, "outside the plan"},
        {"echo 'Bail out! no disk'", "-", OUTCOME_WRONG_EXIT, "bailed out: no disk"},
        {"echo '<testsuite><a></b>' >r.xml", "*.xml", OUTCOME_WRONG_EXIT, "r.xml:1:17"},
        {"echo '<testsuite><testc' >r.xml", "*.xml", OUTCOME_WRONG_EXIT, "before its last case"},
        {"echo '[  PASSED  ] 0 tests.'; echo done", NULL, OUTCOME_SKIP, "ran no case"},
        {"echo 'no tests ran in 0.1s'; echo done; exit 5", NULL, OUTCOME_SKIP, "ran no case"},
        {"echo 1..1; echo not ok 1; echo done", NULL, OUTCOME_WRONG_EXIT, "1 case failed"},
        {"echo 1..1; echo not ok 1; echo FATAL x", NULL, OUTCOME_WRONG_EXIT, "FATAL x"},
        {"echo 1..1; echo qemu: fatal: x; echo not ok 1", NULL, OUTCOME_INFRA, "qemu: fatal"},
        {"echo 1..1; echo not ok 1", "none", OUTCOME_PASS, NULL},
        {": >stale.tap", "*.tap", OUTCOME_SKIP, "no cases"},
        {"ln -s stale.tap link.tap", "link.tap", OUTCOME_SKIP, "no results file"},
        {"printf '1..1\\nok 1\\n' >/tmp/a.tap", "/**/*.tap", OUTCOME_PASS, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RunReport) report = run_script(cases[i].script, cases[i].results);
        fixture_assert_at(cases[i].script, report, cases[i].outcome, cases[i].reason);
    }
}

static void test_crash_belongs_to_running_case(void)
{
    g_autoptr(RunReport) report =
        run_script("echo 1..3; echo start a; echo not ok 1 - a; echo start b;"
                   "echo last words >/tmp/report-1.txt; \"$CONDUCT\" crash",
                   "-");
    fixture_assert(report, OUTCOME_CRASH, NULL);
    g_assert_cmpuint(report->failures->len, ==, 2);
    g_assert_cmpstr(((RunFailure *)report->failures->pdata[0])->case_name, ==, "b");
    g_assert_cmpstr(((RunFailure *)report->failures->pdata[1])->case_name, ==, "a");
    g_assert_cmpuint(report->result.cases->len, >, 0);
    each_in (const CaseResult, result, report->result.cases) {
        g_assert_cmpint(result->outcome, !=, OUTCOME_PASS);
    }
    g_autofree char *kept = fixture_artifact(report, ARTIFACT_CRASH_FILE);
    g_assert_cmpstr(kept, ==, "last words\n");
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    fixture_add_for_each_arch("/runner/pass-and-crash", test_pass_and_crash);
    fixture_add_for_each_arch("/runner/untouched", test_untouched_memory_is_left_out);
    fixture_add_for_each_arch("/runner/deadlock", test_deadlock);
    fixture_add_for_each_arch("/runner/children", test_children_are_emulated);
    g_test_add_func("/runner/fork-with-threads", test_child_of_threaded_parent_starts_thread);
    g_test_add_func("/runner/spin", test_spin);
    g_test_add_func("/runner/other-deadlocks", test_other_deadlocks);
    g_test_add_func("/runner/sleepers", test_sleepers_are_not_deadlocked);
    g_test_add_func("/runner/native", test_native);
    g_test_add_func("/runner/environment", test_environment);
    g_test_add_func("/runner/infra-errors", test_infra_errors);
    g_test_add_func("/runner/rules", test_rules);
    g_test_add_func("/runner/running-case", test_crash_belongs_to_running_case);
    return g_test_run();
}
