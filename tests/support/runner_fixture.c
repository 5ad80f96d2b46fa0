#include "tests/support/runner_fixture.h"

#include "base/files.h"
#include "base/list.h"
#include "base/units.h"
#include "images/emulator.h"
#include "images/image.h"
#include "tests/support/support.h"

static void *make_folder(void *unused G_GNUC_UNUSED)
{
    g_autofree char *parent = support_folder();
    char *folder = g_build_filename(parent, "a pr\xc3\xb6ject,1", NULL);
    g_free(support_write(folder, ".farm/secret", "token"));
    return folder;
}

const char *fixture_folder(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, make_folder, NULL);
}

static char *conduct_for(Arch arch)
{
    char *path = g_strdup_printf("%s/conduct-%s", fixture_folder(), arch_name(arch));
    g_autofree char *source = support_source("tests/programs/conduct.c");
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        g_free(support_shell(fixture_folder(), "%s-gcc -O1 -g -pthread '%s' -o '%s'",
                             arch_info(arch)->triple, source, path));
    return path;
}

Job *fixture_job(Arch arch, const char *command)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Image) image = image_get(&(ImageSpec){0}, arch, NULL, &error);
    g_assert_no_error(error);
    g_autofree char *conduct = conduct_for(arch);

    Job *job = job_new();
    job->arch = arch;
    job->image.host = g_strdup(image->root);
    job->image.hash = image->hash;
    job->folder = g_strdup(fixture_folder());
    job_add_mount(job, fixture_folder());
    g_assert_true(g_shell_parse_argv(command, NULL, &job->command, NULL));
    for (char **word = job->command; *word; word++) {
        if (g_str_equal(*word, "@")) {
            g_free(*word);
            *word = g_strdup(conduct);
        }
    }
    job->env = g_environ_setenv(job->env, "CONDUCT", conduct, TRUE);
    job->env = g_environ_setenv(job->env, "PATH", "/usr/bin:/bin", TRUE);
    job->env = g_environ_setenv(job->env, "SEED", "s{seed}s", TRUE);
    return job;
}

void fixture_use_stock_qemu(Job *job)
{
    g_autoptr(Emulator) own = emulator_get(job->arch, NULL, NULL, NULL);
    job->emulator = g_strdup(own->path);
}

Runner *fixture_runner(void)
{
    g_autofree char *scratch = g_strdup_printf("%s/.farm/work-XXXXXX", fixture_folder());
    return runner_new(g_mkdtemp(scratch));
}

RunReport *fixture_run(Runner *runner, Job *job)
{
    job_seal(job);
    g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, 7, 4 * MINUTE);
    return runner_run(runner, spec, NULL);
}

RunReport *fixture_run_warm(Runner *runner, Job *job, uint64_t seed)
{
    job_seal(job);
    g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, seed, 4 * MINUTE);
    spec->may_warm = true;
    return runner_run(runner, spec, NULL);
}

RunReport *fixture_run_once(Job *job)
{
    g_autoptr(Runner) runner = fixture_runner();
    return fixture_run(runner, job);
}

RunReport *fixture_run_command(Arch arch, const char *command)
{
    g_autoptr(Job) job = fixture_job(arch, command);
    return fixture_run_once(job);
}

char *fixture_artifact(const RunReport *report, ArtifactKind kind)
{
    each_in (const Artifact, artifact, report->artifacts) {
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", artifact->fd);
        if (artifact->kind == kind)
            return files_read(path, GIB, NULL, NULL);
    }
    return NULL;
}

const Thread *fixture_thread_in(const RunReport *report, const char *function)
{
    const RunFailure *failure = report->failures->pdata[0];
    each_in (const Thread, thread, failure->evidence->threads) {
        each_in (const Frame, frame, thread->frames) {
            if (g_strcmp0(frame->function, function) == 0)
                return thread;
        }
    }
    return NULL;
}

void fixture_assert_at(const char *place, const RunReport *report, Outcome outcome,
                       const char *reason)
{
    const char *given = report->result.reason ? report->result.reason : "";
    if (report->result.outcome == outcome && (!reason || strstr(given, reason)) &&
        (report->failures->len > 0) == outcome_is_failure(outcome))
        return;
    g_autofree char *log = fixture_artifact(report, ARTIFACT_LOG);
    g_error("%s: got %s (%s), not %s (%s), after:\n%.600s", place,
            outcome_name(report->result.outcome), given, outcome_name(outcome),
            reason ? reason : "", log ? log : "");
}

void fixture_add_for_each_arch(const char *name, GTestDataFunc test)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        g_autofree char *path = g_strdup_printf("%s/%s", name, arch_name(arch));
        g_test_add_data_func(path, GINT_TO_POINTER(arch), test);
    }
}
