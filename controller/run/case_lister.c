#include "controller/run/case_lister.h"

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "jobs/wrapped_command.h"
#include "workers/runner.h"

enum {
    LARGEST_LISTING = 64 << 20
};
static const Micros listing_timeout = 10 * MINUTE;

typedef struct {
    char *scratch;
    char *build; /* The folder whose programs never change; NULL if there is none. */
} ListerState;

static void state_free(void *data)
{
    ListerState *state = data;
    g_free(state->scratch);
    g_free(state->build);
    g_free(state);
}

/* Where the output of JOB is kept; NULL if a file outside the build may decide what it prints. */
static char *cache_path(const ListerState *state, const Job *job)
{
    const char *program = job->command[wrapped_command_program(job->command)];
    Arch arch;
    if (!state->build || !files_is_within(program, state->build) ||
        !arch_of_file(program, &arch, NULL))
        return NULL;
    g_autofree char *entry = g_path_get_dirname(state->build);
    return g_build_filename(entry, "cases", job->key.hex, NULL);
}

static char *output_of(const RunReport *report, bool any_status, GError **error)
{
    const RunResult *result = &report->result;
    bool exited = result->outcome == OUTCOME_WRONG_EXIT && !result->signal;
    if (result->outcome != OUTCOME_PASS && !(any_status && exited)) {
        error_format(error, ERROR_FAILED, "%s", result->reason ?: outcome_name(result->outcome));
        return NULL;
    }
    size_t size = 0;
    const char *data = g_bytes_get_data(report->output, &size);
    return g_strndup(data ?: "", size);
}

static char *run_listing(const ListerState *state, Job *job, bool any_status, Cancel *cancel,
                         GError **error)
{
    EngineFeatures features;
    if (!runner_probe(job, &features, cancel, error))
        return NULL;
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *scratch = g_strdup_printf("%s/farm-list-%.8s", state->scratch, name);
    g_autoptr(Runner) runner = runner_new(scratch);
    g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, 1, listing_timeout);
    spec->wants_output = true;
    g_autoptr(RunReport) report = runner_run(runner, spec, cancel);
    if (!report)
        error_format(error, ERROR_CANCELLED, "stopped");
    return report ? output_of(report, any_status, error) : NULL;
}

static char *list(void *data, Job *job, bool any_status, Cancel *cancel, GError **error)
{
    const ListerState *state = data;
    /* The test's own engine may be one that only a remote worker has. */
    if (job->engine != ENGINE_NATIVE || job->arch != arch_host())
        job->engine = ENGINE_QEMU_USER;
    job_seal(job);
    g_autofree char *path = cache_path(state, job);
    char *output = path ? files_read(path, LARGEST_LISTING, NULL, NULL) : NULL;
    if (output)
        return output;
    output = run_listing(state, job, any_status, cancel, error);
    if (output && path)
        files_write(path, output, strlen(output), NULL);
    return output;
}

Inventory *case_lister_inventory(const CaseListerSpec *spec)
{
    ListerState *state = g_new(ListerState, 1);
    *state = (ListerState){g_strdup(spec->scratch ?: g_get_tmp_dir()),
                           spec->build ? g_strdup(spec->build->folder) : NULL};
    return inventory_new(&(CaseLister){list, state, state_free, spec->may_prepare, spec->cancel});
}
