/* Hostile tests end as their own result and reach nothing, with and without the kernel's help. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/units.h"
#include "tests/support/runner_fixture.h"
#include "tests/support/support.h"
#include "workers/engine/engine.h"
#include "workers/sandbox/host_features.h"

static Job *script_job(const char *script)
{
    Job *job = fixture_job(ARCH_AARCH64, "sh -ec SCRIPT");
    g_free(job->command[2]);
    job->command[2] = g_strdup(script);
    return job;
}

static void assert_passes_twice(Job *job)
{
    g_autoptr(Runner) runner = fixture_runner();
    for (int i = 0; i < 2; i++) {
        g_autoptr(RunReport) report = fixture_run_warm(runner, job, 7);
        fixture_assert(report, OUTCOME_PASS, NULL);
    }
}

static void assert_holds(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(fixture_folder(), name, NULL);
    g_autofree char *found = files_read(path, KIB, NULL, NULL);
    g_assert_cmpstr(found, ==, text);
}

/* Each run finds the files as they were, whatever the last did to them. */
static void check_private_folder(void)
{
    g_free(support_write(fixture_folder(), "data/kept", "mine"));
    g_autoptr(Job) job = script_job("[ \"$(cat data/kept)\" = mine ]; [ ! -e new ];"
                                    "[ ! -e .farm/secret ]; echo x >>data/kept; echo x >new;"
                                    "rm -r data");
    assert_passes_twice(job);
    assert_holds("data/kept", "mine");
    assert_holds("new", NULL);
}

/* What was only added is taken away again, without building the sandbox anew. */
static void test_new_files_go(void)
{
    g_free(support_write(fixture_folder(), "data/kept", "mine"));
    g_autoptr(Job) job =
        script_job("[ -e data/kept ]; mkdir new /tmp/new; ln -s ../data new/link;"
                   "set -C; echo x >new/file; echo x >/tmp/new/file; echo x >file");
    assert_passes_twice(job);
    g_autoptr(Job) inside = script_job("[ -e data/kept ]; set -C; echo x >data/file");
    assert_passes_twice(inside);
}

/* A worker's report keeps its files open until they are sent. */
static void test_kept_files_take_no_room(void)
{
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(Job) job = script_job("head -c 3000000 /dev/zero >/tmp/report; exit 1");
    job->limits.disk = 4 * MIB;
    job->crash_files = g_strsplit("report", " ", -1);
    g_autoptr(RunReport) first = fixture_run(runner, job);
    g_autoptr(RunReport) second = fixture_run(runner, job);
    g_assert_cmpuint(first->artifacts->len, ==, 2);
    fixture_assert(second, OUTCOME_WRONG_EXIT, "exit status 1");
}

static void test_globs(void)
{
    g_autoptr(Execution) execution = execution_new();
    execution->folder = g_strdup("/home/out");
    g_ptr_array_add(execution->written, g_strdup("/home/out/a.xml"));
    g_ptr_array_add(execution->written, g_strdup("/home/out/x/out/b.xml"));
    g_autoptr(GPtrArray) below = execution_find(execution, "**/out/*.xml");
    g_autoptr(GPtrArray) all = execution_find_anywhere(execution, "*.xml");
    g_assert_cmpuint(below->len, ==, 1);
    g_assert_cmpuint(all->len, ==, 2);
}

static void test_limits(void)
{
    const char *const cases[][2] = {{"@ flood", "MiB of output"},
                                    {"@ breed", "50 processes"},
                                    {"@ eat", "MiB of memory"},
                                    {"sh -c 'cat /dev/zero >/tmp/full'", "MiB of disk"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Job) job = fixture_job(arch_host(), cases[i][0]);
        job->limits = (Limits){i == 2 ? 128 * MIB : 4 * GIB, 8 * MIB, 16 * MIB, 50};
        g_autoptr(RunReport) report = fixture_run_once(job);
        fixture_assert(report, OUTCOME_WRONG_EXIT, cases[i][1]);

        g_autofree char *log = fixture_artifact(report, ARTIFACT_LOG);
        g_assert_cmpuint(strlen(log), <, 5 * MIB);
        g_assert_true(i > 0 || (g_str_has_prefix(log, "first line") && strstr(log, "left out")));
    }
}

static void test_signals_to_itself(void)
{
    g_autoptr(RunReport) stopped =
        fixture_run_command(ARCH_ARM32, "@ self_signal " G_STRINGIFY(SIGSTOP));
    fixture_assert(stopped, OUTCOME_HANG, "stopped itself");
    g_assert_nonnull(fixture_thread_in(stopped, "self_signal"));
    g_autoptr(RunReport) killed =
        fixture_run_command(ARCH_ARM32, "@ self_signal " G_STRINGIFY(SIGKILL));
    fixture_assert(killed, OUTCOME_CRASH, "SIGKILL");
}

static void test_nothing_is_left(void)
{
    g_autoptr(Job) daemon =
        script_job("if grep -qs 'leave_[d]aemon$' /proc/*/cmdline; then exit 1; fi;"
                   "\"$CONDUCT\" leave_\"\"daemon");
    assert_passes_twice(daemon);
    g_autoptr(Job) port = fixture_job(ARCH_X86_64, "@ claim");
    assert_passes_twice(port);
    g_autoptr(Job) segment = fixture_job(ARCH_X86_64, "@ claim segment");
    assert_passes_twice(segment);
}

static void test_reach(void)
{
    g_autofree char *elsewhere = support_folder();
    g_autofree char *outside = support_write(elsewhere, "outside", "mine");
    g_autoptr(Job) job = script_job(
        "if read -r line; then exit 1; fi; [ ! -e \"$OUTSIDE\" ]; [ ! -e .farm/secret ];"
        "[ ! -e /proc/1/fd/0 ]; [ ! -e /proc/1/root/. ]; [ ! -w /usr/bin ];"
        "[ ! -w /proc/sys/kernel/core_pattern ]; grep -q '^CapPrm:.0*$' /proc/self/status;"
        "[ \"$(grep -c : /proc/net/dev)\" -ge 1 ]; [ \"$(grep -vc Iface /proc/net/route)\" = 0 ]");
    job->env = g_environ_setenv(job->env, "OUTSIDE", outside, TRUE);
    assert_passes_twice(job);

    g_free(job->image.host);
    job->image.host = g_strdup("/");
    job->arch = arch_host();
    assert_passes_twice(job);
}

/* A folder with one static program: no shell, no mount points, and no room for any. */
static void test_bare_image(void)
{
    g_autofree char *image = support_folder();
    g_autofree char *source = support_source("tests/programs/conduct.c");
    g_free(support_shell(image,
                         "mkdir usr && aarch64-linux-gnu-gcc -g -static '%s' -o usr/conduct &&"
                         "chmod -R a-w .",
                         source));
    g_autoptr(Job) job = fixture_job(ARCH_AARCH64, "../conduct crash");
    g_free(job->image.host);
    job->image = (Mount){job->image.guest, g_strdup(image), {""}};
    Mount *mount = job->mounts->pdata[0];
    g_free(mount->guest);
    g_free(job->folder);
    mount->guest = g_strdup("/usr/project");
    job->folder = g_strdup(mount->guest);

    g_autoptr(RunReport) report = fixture_run_once(job);
    fixture_assert(report, OUTCOME_CRASH, NULL);
    g_assert_nonnull(fixture_thread_in(report, "fault_here"));
    g_autofree char *listing = support_shell(image, "find . | sort | xargs");
    g_assert_cmpstr(listing, ==, ". ./usr ./usr/conduct");
}

static void test_stock_qemu(void)
{
    g_autoptr(Job) job =
        fixture_job(ARCH_AARCH64, "sh -c 'cd /tmp; \"$CONDUCT\" deadlock; exit 1'");
    fixture_use_stock_qemu(job);
    g_autoptr(RunReport) report = fixture_run_once(job);
    fixture_assert(report, host_features_get()->binfmt ? OUTCOME_HANG : OUTCOME_SKIP, NULL);
    if (host_features_get()->binfmt)
        g_assert_nonnull(fixture_thread_in(report, "wait_here"));
}

/* Makes a system call fail for this process and its children, if ARGUMENT has any bit of MASK. */
static void deny(int number, int argument, uint32_t mask)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[argument])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, mask, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    g_assert_no_errno(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    g_assert_no_errno(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                            &(struct sock_fprog){G_N_ELEMENTS(steps), steps}));
}

/* What must hold where the kernel does not send programs to the emulator. */
static void check_without_binfmt(void)
{
    g_assert_false(host_features_get()->binfmt);
    g_free(
        support_write(fixture_folder(), "wrapper", "#!/bin/sh -e\nenv -i \"$CONDUCT\" \"$@\"\n"));
    g_free(support_shell(fixture_folder(), "chmod +x wrapper"));
    g_autoptr(RunReport) child =
        fixture_run_command(ARCH_X86_32, "sh -c './wrapper machine; exit 1'");
    g_autofree char *log = fixture_artifact(child, ARTIFACT_LOG);
    g_assert_nonnull(strstr(log, "i686 qemu-i386"));

    g_autoptr(RunReport) crash = fixture_run_command(ARCH_AARCH64, "./wrapper crash /");
    fixture_assert(crash, OUTCOME_CRASH, NULL);
    g_assert_nonnull(fixture_thread_in(crash, "fault_here"));
    g_autoptr(RunReport) hang = fixture_run_command(ARCH_X86_64, "./wrapper deadlock");
    fixture_assert(hang, OUTCOME_HANG, NULL);
    g_assert_nonnull(fixture_thread_in(hang, "wait_here"));

    g_autoptr(Job) alone = fixture_job(ARCH_X86_64, "@ pass");
    fixture_use_stock_qemu(alone);
    assert_passes_twice(alone);
    g_autoptr(Job) parent = fixture_job(ARCH_X86_64, "sh -c '\"$CONDUCT\" pass; true'");
    fixture_use_stock_qemu(parent);
    g_autoptr(RunReport) report = fixture_run_once(parent);
    fixture_assert(report, OUTCOME_SKIP, "starts another program");
    check_private_folder();
}

static bool in_subprocess(void)
{
    if (g_test_subprocess())
        return true;
    g_test_trap_subprocess(NULL, 0, 0);
    g_test_trap_assert_passed();
    return false;
}

/* As on Linux 6.1, and with a folder that cannot be overlaid. */
static void test_no_binfmt_or_overlay(void)
{
    if (!in_subprocess())
        return;
    deny(SYS_fsopen, 1, UINT32_MAX);
    deny(SYS_mount, 3, MS_NOATIME);
    g_assert_null(host_features_get()->no_namespaces);
    g_assert_false(host_features_get()->overlay);
    check_without_binfmt();
}

/* As in a container. */
static void test_no_namespaces(void)
{
    if (!g_test_subprocess()) {
        in_subprocess();
        g_test_trap_assert_stderr("*without a sandbox*");
        g_test_trap_assert_stderr_unmatched("*without a sandbox*without a sandbox*");
        return;
    }
    deny(SYS_clone, 0, CLONE_NEWUSER);
    g_assert_nonnull(host_features_get()->no_namespaces);
    check_without_binfmt();

    g_autoptr(Job) daemon = fixture_job(ARCH_ARM32, "sh -c '\"$CONDUCT\" leave_daemon && exit 7'");
    g_autoptr(RunReport) report = fixture_run_once(daemon);
    g_autofree char *left =
        support_shell(fixture_folder(), "grep -ls '%s.*leave_[d]aemon' /proc/*/cmdline || true",
                      fixture_folder());
    fixture_assert(report, OUTCOME_WRONG_EXIT, "exit status 7");
    g_assert_cmpstr(left, ==, "");

    g_free(support_write(fixture_folder(), "precious", "mine"));
    g_autoptr(Job) vandal = script_job("rm \"/$REAL/precious\"");
    vandal->env = g_environ_setenv(vandal->env, "REAL", fixture_folder() + 1, TRUE);
    g_autoptr(RunReport) refused = fixture_run_once(vandal);
    fixture_assert(refused, host_features_get()->landlock ? OUTCOME_WRONG_EXIT : OUTCOME_PASS,
                   NULL);
    assert_holds("precious", host_features_get()->landlock ? "mine" : NULL);
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    prctl(PR_SET_DUMPABLE, 1); /* Newer GLibs hide a subprocess's descriptors from its helpers. */
    g_test_add_func("/sandbox/private-folder", check_private_folder);
    g_test_add_func("/sandbox/new-files-go", test_new_files_go);
    g_test_add_func("/sandbox/kept-files-take-no-room", test_kept_files_take_no_room);
    g_test_add_func("/sandbox/globs", test_globs);
    g_test_add_func("/sandbox/limits", test_limits);
    g_test_add_func("/sandbox/signals-to-itself", test_signals_to_itself);
    g_test_add_func("/sandbox/nothing-is-left", test_nothing_is_left);
    g_test_add_func("/sandbox/reach", test_reach);
    g_test_add_func("/sandbox/bare-image", test_bare_image);
    g_test_add_func("/sandbox/stock-qemu", test_stock_qemu);
    g_test_add_func("/sandbox/no-binfmt-or-overlay", test_no_binfmt_or_overlay);
    g_test_add_func("/sandbox/no-namespaces", test_no_namespaces);
    return g_test_run();
}
