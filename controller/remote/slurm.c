#include "controller/remote/slurm.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"
#include "workers/remote/wire.h"

static const Micros log_life = 7 * DAY;

/* All that workers need of the state folder. */
static const char *const credentials[] = {"token", "tls.crt"};

struct Slurm {
    int workers;
    Micros poll;
    char *name_option; /* Jobs are told from all others by their name and user. */
    char *user_option;
    char *folder; /* Shared with the nodes. It has the logs, and copies of the credentials. */
    GStrv submit;
    char *script;
    bool sees_jobs; /* Whether squeue has listed a job that we submitted. */
    Fd lock;
    Cancel *stopping;
    GThread *thread;
};

bool slurm_settings_read(const Project *project, SlurmSettings *settings, GError **error)
{
    const Toml *table = NULL;
    *settings = (SlurmSettings){.cpus = 1, .poll = MINUTE};
    return toml_table(project->document, "slurm", &table, error) &&
           toml_only(table,
                     STRINGS("partition", "time", "cpus", "options", "worker_options", "controller",
                             "program", "folder", "poll"),
                     error) &&
           toml_text(table, "partition", &settings->partition, error) &&
           toml_time(table, "time", &settings->time_limit, error) &&
           (!settings->time_limit || settings->time_limit >= MINUTE ||
            toml_fail(toml_get(table, "time"), error,
                      "a job's time is a minute or more, written like \"4h\"")) &&
           toml_int(table, "cpus", 1, WIRE_MOST_SLOTS, &settings->cpus, error) &&
           toml_texts(table, "options", &settings->options, error) &&
           toml_texts(table, "worker_options", &settings->worker_options, error) &&
           toml_text(table, "controller", &settings->controller, error) &&
           toml_text(table, "program", &settings->program, error) &&
           toml_path(table, "folder", project->folder, &settings->folder, error) &&
           toml_time(table, "poll", &settings->poll, error) &&
           (settings->poll >= SECOND || toml_fail(toml_get(table, "poll"), error,
                                                  "poll is a second or more, written like \"1m\""));
}

void slurm_settings_clear(SlurmSettings *settings)
{
    g_free(settings->partition);
    g_strfreev(settings->options);
    g_strfreev(settings->worker_options);
    g_free(settings->controller);
    g_free(settings->program);
    g_free(settings->folder);
}

static GStrv submit_command(const Slurm *slurm, const SlurmSettings *settings, const char *name)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *cpus = g_strdup_printf("%d", settings->cpus);
    g_autofree char *minutes = g_strdup_printf("%d", (int)(settings->time_limit / MINUTE));

    g_strv_builder_add_many(words, "sbatch", "--parsable", "--no-requeue", "--chdir", slurm->folder,
                            "--output=%j.log", "--nodes=1", "--ntasks=1", "--cpus-per-task", cpus,
                            NULL);
    if (settings->partition)
        g_strv_builder_add_many(words, "--partition", settings->partition, NULL);
    if (settings->time_limit)
        g_strv_builder_add_many(words, "--time", minutes, NULL);
    /* So that the worker finishes its runs before its time is up. Slurm may send the signal a
     * minute early. */
    if (settings->time_limit >= 10 * MINUTE)
        g_strv_builder_add(words, "--signal=B:TERM@120");
    if (settings->options)
        g_strv_builder_addv(words, (const char **)settings->options);
    /* Last, so that no option replaces the name by which we find the job. */
    g_strv_builder_add_many(words, "--job-name", name, NULL);
    return g_strv_builder_end(words);
}

/* The token stays in its file, since a job's script and arguments are not secret. */
static char *job_script(const Slurm *slurm, const SlurmSettings *settings, const char *url)
{
    g_autofree char *self = paths_self();
    g_autofree char *token = g_build_filename(slurm->folder, "token", NULL);
    g_autofree char *slots = g_strdup_printf("%d", settings->cpus);
    g_autofree char *command = text_shell_join(
        STRINGS(settings->program ?: self, "worker", "--controller", settings->controller ?: url,
                "--token-file", token, "-j", slots, "--patience", "2m"));
    g_autofree char *more = settings->worker_options
                                ? text_shell_join((const char *const *)settings->worker_options)
                                : NULL;
    return g_strdup_printf("#!/bin/sh\nexec %s %s\n", command, more ? more : "");
}

/* Makes the shared folder, which like the state folder is its owner's alone. */
static bool share_credentials(const Slurm *slurm, const char *state, GError **error)
{
    if (g_mkdir_with_parents(slurm->folder, 0700) < 0 || chmod(slurm->folder, 0700) < 0)
        return error_errno(error, "cannot make %s", slurm->folder);
    for (size_t i = 0; i < G_N_ELEMENTS(credentials); i++) {
        g_autofree char *from = g_build_filename(state, credentials[i], NULL);
        g_autofree char *to = g_build_filename(slurm->folder, credentials[i], NULL);
        if (!files_remove(to, error) ||
            (g_file_test(from, G_FILE_TEST_EXISTS) && !files_copy(from, to, error)))
            return false;
    }
    return true;
}

static void withdraw_credentials(const Slurm *slurm)
{
    for (size_t i = 0; i < G_N_ELEMENTS(credentials); i++) {
        g_autofree char *path = g_build_filename(slurm->folder, credentials[i], NULL);
        files_remove(path, NULL);
    }
}

static void remove_old_logs(const Slurm *slurm)
{
    g_auto(GStrv) names = files_list(slurm->folder, NULL);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(slurm->folder, *name, NULL);
        if (g_str_has_suffix(*name, ".log") && files_age(path) > log_life)
            files_remove(path, NULL);
    }
}

/* Runs one of Slurm's programs, without the user's variables that would hide jobs from squeue or
 * scancel, or make sbatch wait or submit several. */
static char *run_command(GStrv command, const char *input, Cancel *cancel, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) variables = g_listenv();
    g_strv_builder_add(words, "env");
    for (char **name = variables; *name; name++)
        if (g_str_has_prefix(*name, "SQUEUE_") || g_str_has_prefix(*name, "SCANCEL_") ||
            g_strv_contains(STRINGS("SBATCH_WAIT", "SBATCH_ARRAY_INX"), *name))
            g_strv_builder_add_many(words, "-u", *name, NULL);
    g_strv_builder_addv(words, (const char **)command);
    g_auto(GStrv) argv = g_strv_builder_end(words);

    g_auto(ProcessResult) result = {0};
    ProcessSpec spec = {.argv = (const char *const *)argv, .input = input, .timeout = MINUTE};
    if (!process_run(&spec, cancel, &result, error))
        return NULL;
    if (result.status == 0)
        return g_strdup(result.output->str);
    error_fail(error, "%s %s: %s", command[0], result.timed_out ? "timed out" : "failed",
               g_strstrip(result.errors->str));
    return NULL;
}

/* Runs squeue or scancel on this farm's jobs. */
static char *run_on_jobs(const Slurm *slurm, const char *program, const char *const *options,
                         Cancel *cancel, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, program, slurm->name_option, slurm->user_option, NULL);
    g_strv_builder_addv(words, (const char **)options);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    return run_command(argv, NULL, cancel, error);
}

static bool cancel_jobs(const Slurm *slurm, GError **error)
{
    g_autofree char *output = run_on_jobs(slurm, "scancel", STRINGS("--quiet"), NULL, error);
    return output != NULL;
}

/* A line "ID STATE" for each job, ended or not. Without --all, hidden partitions are left out. */
static GStrv list_jobs(const Slurm *slurm, GError **error)
{
    g_autofree char *output = run_on_jobs(
        slurm, "squeue", STRINGS("--all", "--states=all", "--noheader", "--format=%A %T"),
        slurm->stopping, error);
    return output ? g_strsplit(output, "\n", -1) : NULL;
}

/* A state that is not known here counts as alive, since one job too few does the lesser harm. */
static bool is_alive(const char *line)
{
    const char *state = strchr(line, ' ');
    return g_ascii_isdigit(*line) && state &&
           !g_strv_contains(STRINGS("BOOT_FAIL", "CANCELLED", "COMPLETED", "COMPLETING", "DEADLINE",
                                    "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
                            state + 1);
}

/* Jobs that squeue does not list, such as those that sbatch sends to another cluster, would be
 * replaced without end. So no second job is submitted until one has been listed. RECEIPT is what
 * sbatch printed: "ID" or "ID;CLUSTER". */
static bool check_listed(Slurm *slurm, char *receipt, GError **error)
{
    g_auto(GStrv) job = g_strsplit(g_strstrip(receipt), ";", 2);
    if (!*job)
        return error_usage(error, "sbatch submitted no job; see [slurm] options");
    g_autofree char *start = g_strconcat(job[0], " ", NULL);
    g_auto(GStrv) lines = list_jobs(slurm, error);
    for (char **line = lines; line && *line; line++)
        slurm->sees_jobs |= g_str_has_prefix(*line, start);
    if (!lines || slurm->sees_jobs)
        return slurm->sees_jobs;

    g_autofree char *cluster = job[1] ? g_strconcat("--clusters=", job[1], NULL) : NULL;
    g_free(run_on_jobs(slurm, "scancel", STRINGS(job[0], cluster), NULL, NULL));
    return error_usage(error,
                       "squeue does not list job %s, which sbatch accepted, so farm cannot keep "
                       "count of its workers; to use another cluster, name it in SLURM_CLUSTERS",
                       job[0]);
}

/* Submits jobs in place of those that are missing, and counts them in SUBMITTED even if it fails.
 */
static bool top_up(Slurm *slurm, int *submitted, GError **error)
{
    g_auto(GStrv) jobs = list_jobs(slurm, error);
    if (!jobs)
        return false;
    int missing = slurm->workers;
    for (char **line = jobs; *line; line++)
        missing -= is_alive(*line);

    while (*submitted < missing && !cancel_is_set(slurm->stopping)) {
        /* sbatch is never interrupted, or its job might appear after we have cancelled all ours. */
        g_autofree char *receipt = run_command(slurm->submit, slurm->script, NULL, error);
        *submitted += receipt != NULL;
        if (!receipt || (!slurm->sees_jobs && !check_listed(slurm, receipt, error)))
            return false;
    }
    return true;
}

static void *replace_ended_jobs(void *data)
{
    Slurm *slurm = data;
    g_autofree char *last_problem = NULL;

    while (cancel_sleep(slurm->stopping, slurm->poll)) {
        g_autoptr(GError) error = NULL;
        int submitted = 0;
        if (!top_up(slurm, &submitted, &error) && !cancel_is_set(slurm->stopping) &&
            g_strcmp0(error->message, last_problem) != 0)
            log_notice("Slurm: %s", error->message);
        g_free(last_problem);
        last_problem = error ? g_strdup(error->message) : NULL;
        if (error_is(error, ERROR_USAGE))
            break;
        if (submitted) {
            log_notice("Slurm: submitted %d more worker%s; the logs are in %s", submitted,
                       text_plural(submitted), slurm->folder);
            remove_old_logs(slurm);
        }
    }
    return NULL;
}

/* A refusal that will pass: an association's or QOS's limit, such as QOSMaxSubmitJobPerUserLimit,
 * or the cluster's MaxJobCount. */
static bool is_submit_limit(const GError *error)
{
    return strstr(error->message, "SubmitJob") || strstr(error->message, "temporarily un");
}

/* Once Slurm has accepted a job, the settings are right, and no refusal is a reason to stop. */
static bool submit_first_jobs(Slurm *slurm, const char *name, GError **error)
{
    g_autoptr(GError) problem = NULL;
    int submitted = 0;
    if (!top_up(slurm, &submitted, &problem) &&
        (error_is(problem, ERROR_USAGE) || (!submitted && !is_submit_limit(problem)))) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    log_notice("Slurm: submitted %d worker%s, named %s; the logs are in %s", submitted,
               text_plural(submitted), name, slurm->folder);
    if (problem)
        log_notice("Slurm: the other %d will be submitted when there is room: %s",
                   slurm->workers - submitted, problem->message);
    return true;
}

Slurm *slurm_start(Farm *farm, int workers, const char *url, GError **error)
{
    g_auto(SlurmSettings) settings = {0};
    g_autofree char *name =
        g_strdup_printf("farm-%.12s", hash_strings(STRINGS(g_get_host_name(), farm->state)).hex);
    g_autofree char *lock_path = g_build_filename(farm->state, "slurm.lock", NULL);
    g_autofree char *cache = paths_cache("slurm");
    if (!slurm_settings_read(farm->project, &settings, error))
        return NULL;

    g_autoptr(Slurm) slurm = g_new(Slurm, 1);
    *slurm = (Slurm){.workers = workers,
                     .poll = settings.poll,
                     .name_option = g_strconcat("--name=", name, NULL),
                     .user_option = g_strdup_printf("--user=%u", getuid()),
                     .folder = g_build_filename(settings.folder ?: cache, name, NULL),
                     .lock = lock_try(lock_path),
                     .stopping = cancel_new(NULL)};
    slurm->script = job_script(slurm, &settings, url);
    slurm->submit = submit_command(slurm, &settings, name);
    if (slurm->lock < 0) {
        error_fail(error, "another `farm run --slurm` is using this folder");
        return NULL;
    }
    remove_old_logs(slurm);
    if (!share_credentials(slurm, farm->state, error) || !cancel_jobs(slurm, error) ||
        !submit_first_jobs(slurm, name, error))
        return NULL;
    slurm->thread = g_thread_new("slurm", replace_ended_jobs, slurm);
    return g_steal_pointer(&slurm);
}

void slurm_stop(Slurm *slurm)
{
    g_autoptr(GError) error = NULL;
    cancel_trigger(slurm->stopping);
    if (slurm->thread)
        g_thread_join(slurm->thread);
    if (slurm->lock >= 0 && !cancel_jobs(slurm, &error) && slurm->thread)
        log_notice("Slurm: the workers will end by themselves in two minutes: %s", error->message);
    if (slurm->lock >= 0)
        withdraw_credentials(slurm);

    files_close(&slurm->lock);
    cancel_free(slurm->stopping);
    g_strfreev(slurm->submit);
    g_free(slurm->name_option);
    g_free(slurm->user_option);
    g_free(slurm->folder);
    g_free(slurm->script);
    g_free(slurm);
}
