#include "controller/remote/slurm.h"

#include <unistd.h>

#include "base/lock.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"
#include "workers/remote/wire.h"

static const Micros least_poll = 3 * SECOND;
static const Micros most_poll = MINUTE;
static const Micros log_life = 7 * DAY;

struct Slurm {
    int workers;
    char *name_option; /* Jobs are told from all others by their name and user. */
    char *user_option;
    char *logs;
    GStrv submit;
    char *script;
    Fd lock;
    Cancel *stopping;
    GThread *thread;
};

bool slurm_settings_read(const Project *project, SlurmSettings *settings, GError **error)
{
    const Toml *table = NULL;
    *settings = (SlurmSettings){.cpus = 1};
    return toml_table(project->document, "slurm", &table, error) &&
           toml_only(table,
                     STRINGS("partition", "time", "cpus", "options", "worker_options", "controller",
                             "program"),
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
           toml_text(table, "program", &settings->program, error);
}

void slurm_settings_clear(SlurmSettings *settings)
{
    g_free(settings->partition);
    g_strfreev(settings->options);
    g_strfreev(settings->worker_options);
    g_free(settings->controller);
    g_free(settings->program);
}

static GStrv submit_command(const Slurm *slurm, const SlurmSettings *settings, const char *name)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *cpus = g_strdup_printf("%d", settings->cpus);
    g_autofree char *minutes = g_strdup_printf("%d", (int)(settings->time_limit / MINUTE));

    g_strv_builder_add_many(words, "sbatch", "--parsable", "--no-requeue", "--job-name", name,
                            "--chdir", slurm->logs, "--output=%j.log", "--nodes=1", "--ntasks=1",
                            "--cpus-per-task", cpus, NULL);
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
    return g_strv_builder_end(words);
}

/* The token stays in its file, since a job's script and arguments are not secret. */
static char *job_script(const Farm *farm, const SlurmSettings *settings, const char *url)
{
    g_autofree char *self = paths_self();
    g_autofree char *token = g_build_filename(farm->state, "token", NULL);
    g_autofree char *slots = g_strdup_printf("%d", settings->cpus);
    g_autofree char *command = text_shell_join(
        STRINGS(settings->program ?: self, "worker", "--controller", settings->controller ?: url,
                "--token-file", token, "-j", slots, "--patience", "2m"));
    g_autofree char *more = settings->worker_options
                                ? text_shell_join((const char *const *)settings->worker_options)
                                : NULL;
    return g_strdup_printf("#!/bin/sh\nexec %s %s\n", command, more ? more : "");
}

static bool cancel_jobs(const Slurm *slurm, GError **error)
{
    return process_check(
        &(ProcessSpec){.argv = STRINGS("scancel", slurm->name_option, slurm->user_option),
                       .timeout = MINUTE},
        NULL, error);
}

/* Gives how many it submitted, or -1. */
static int top_up(const Slurm *slurm, GError **error)
{
    g_autofree char *jobs = process_output(
        &(ProcessSpec){.argv = STRINGS("squeue", "--noheader", "--format=%i",
                                       "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED",
                                       slurm->name_option, slurm->user_option),
                       .timeout = MINUTE},
        slurm->stopping, error);
    if (!jobs)
        return -1;
    int missing = slurm->workers;
    for (const char *at = jobs; (at = strchr(at, '\n')); at++)
        missing--;

    /* sbatch is never interrupted, or its job might appear after we have cancelled all of ours. */
    ProcessSpec submit = {
        .argv = (const char *const *)slurm->submit, .input = slurm->script, .timeout = MINUTE};
    for (int i = 0; i < missing && !cancel_is_set(slurm->stopping); i++)
        if (!process_check(&submit, NULL, error))
            return -1;
    return MAX(missing, 0);
}

static void *replace_ended_jobs(void *data)
{
    const Slurm *slurm = data;
    int failed_rounds = 0;

    /* Jobs that keep dying are replaced more and more slowly. */
    while (cancel_sleep(slurm->stopping, MIN(least_poll << MIN(failed_rounds, 8), most_poll))) {
        g_autoptr(GError) error = NULL;
        int submitted = top_up(slurm, &error);
        failed_rounds = submitted ? failed_rounds + 1 : 0;
        if (error && !cancel_is_set(slurm->stopping))
            log_notice("Slurm: %s", error->message);
        if (submitted > 0) {
            log_notice("Slurm: replaced %d worker%s; their logs are in %s", submitted,
                       text_plural(submitted), slurm->logs);
            files_remove_older(slurm->logs, log_life);
        }
    }
    return NULL;
}

Slurm *slurm_start(Farm *farm, int workers, const char *url, GError **error)
{
    g_auto(SlurmSettings) settings = {0};
    g_autofree char *name =
        g_strdup_printf("farm-%.12s", hash_strings(STRINGS(g_get_host_name(), farm->state)).hex);
    g_autofree char *lock_path = g_build_filename(farm->state, "slurm.lock", NULL);
    if (!slurm_settings_read(farm->project, &settings, error))
        return NULL;

    g_autoptr(Slurm) slurm = g_new(Slurm, 1);
    *slurm = (Slurm){.workers = workers,
                     .name_option = g_strconcat("--name=", name, NULL),
                     .user_option = g_strdup_printf("--user=%u", getuid()),
                     .logs = g_build_filename(farm->state, "slurm", NULL),
                     .script = job_script(farm, &settings, url),
                     .lock = lock_try(lock_path),
                     .stopping = cancel_new(NULL)};
    slurm->submit = submit_command(slurm, &settings, name);
    if (slurm->lock < 0) {
        error_fail(error, "another `farm run --slurm` is using this folder");
        return NULL;
    }
    if (!files_make_folder(slurm->logs, error) || !cancel_jobs(slurm, error) ||
        top_up(slurm, error) < 0)
        return NULL;
    log_notice("Slurm: submitted %d worker%s, named %s", workers, text_plural(workers), name);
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

    files_close(&slurm->lock);
    cancel_free(slurm->stopping);
    g_strfreev(slurm->submit);
    g_free(slurm->name_option);
    g_free(slurm->user_option);
    g_free(slurm->logs);
    g_free(slurm->script);
    g_free(slurm);
}
