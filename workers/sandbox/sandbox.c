#include "workers/sandbox/sandbox.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/list.h"
#include "jobs/guest.h"
#include "jobs/wrapper_programs.h"
#include "workers/launcher/settings.h"
#include "workers/sandbox/baked_paths.h"
#include "workers/sandbox/emulator_files.h"
#include "workers/sandbox/host_features.h"
#include "workers/sandbox/layout.h"
#include "workers/sandbox/probe.h"
#include "workers/sandbox/run_state.h"
#include "workers/stalls/poison.h"
#include "workers/stalls/snapshot_protocol.h"

/* Sandboxes are renewed this often, so that none keeps for long what its runs have left behind. */
#define SESSION_LIFETIME MINUTE

typedef struct {
    AgentPlan *plan;
    AgentLink *link;
    EmulatorFiles *emulator_files; /* NULL for the native engine. */
    char *agent_files; /* The prefix that makes one of the agent's paths reachable from here. */
    Micros opened;
    Micros started; /* The last run, by the wall clock. */
    RunEnded last;
    bool last_had_snapshot; /* It was to make one, or to start from one. */
    AgentHost *agent_host;  /* NULL for this host. It owns the link. */
    Hash examined_job;      /* The last that ran natively, which the next member is about. */
    bool starts_in_wrapper;
    BakedPaths *baked_paths; /* NULL if it is confined. */
} Sandbox;

static void sandbox_close(void *session)
{
    Sandbox *sandbox = session;
    if (!sandbox->agent_host)
        agent_link_free(sandbox->link);
    emulator_files_free(sandbox->emulator_files);
    g_clear_pointer(&sandbox->baked_paths, baked_paths_free);
    agent_plan_free(sandbox->plan);
    g_free(sandbox->agent_files);
    g_free(sandbox);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sandbox, sandbox_close)

static AgentPlan *plan_with_limits(const Limits *limits, bool confined)
{
    AgentPlan *plan = agent_plan_new();
    plan->setup = (AgentSetup){limits->memory, limits->output, limits->disk, limits->processes,
                               .confined = confined};
    return plan;
}

static bool plan_files(AgentPlan *plan, const Job *job, const char *scratch, GError **error)
{
    if (plan->setup.confined) {
        layout_confined(plan, job, scratch);
        return true;
    }
    g_autofree char *real = realpath(scratch, NULL);
    g_autofree char *view = g_build_filename(real ? real : scratch, "view", NULL);
    layout_unconfined(plan, job, view);
    return files_make_folder(view, error);
}

static void *sandbox_open(const Job *job, const char *scratch, TranslationSet *translations,
                          Cancel *cancel, GError **error)
{
    if (!sandbox_probe(job, &(EngineFeatures){0}, cancel, error))
        return NULL;
    const HostFeatures *host = host_features_get();
    g_autoptr(Sandbox) sandbox = g_new(Sandbox, 1);
    *sandbox =
        (Sandbox){plan_with_limits(&job->limits, !host->no_namespaces), .opened = clock_now()};
    sandbox->baked_paths = host->no_namespaces ? baked_paths_new() : NULL;
    bool native = job->engine == ENGINE_NATIVE;
    sandbox->plan->setup.no_cores =
        native && (host->cores == CORES_ELSEWHERE || (host->core_folder && host->no_namespaces));
    if (!plan_files(sandbox->plan, job, scratch, error) ||
        (!native && !(sandbox->emulator_files = emulator_files_new(job, sandbox->plan, scratch,
                                                                   translations, cancel, error))))
        return NULL;

    AgentReady ready = {0};
    sandbox->link = agent_link_open(sandbox->plan, &ready, cancel, error);
    sandbox->agent_files =
        host->no_namespaces ? g_strdup("") : g_strdup_printf("/proc/%d/root", ready.pid);
    return sandbox->link ? g_steal_pointer(&sandbox) : NULL;
}

void *sandbox_open_at(AgentHost *agent_host, const Job *job, const char *scratch, Cancel *cancel,
                      GError **error)
{
    g_autoptr(Sandbox) sandbox = g_new(Sandbox, 1);
    AgentPlan *plan = plan_with_limits(&job->limits, true);
    *sandbox = (Sandbox){plan, agent_host->link, .opened = clock_now(), .agent_host = agent_host};
    layout_confined(plan, job, scratch);
    g_autofree char *image = agent_host->path_of(job->image.host);
    agent_plan_set(plan, SETUP_IMAGE, image);
    each_in (PlannedLayer, layer, plan->layers) {
        g_autofree char *host = layer->host;
        layer->host = *host ? agent_host->path_of(host) : g_strdup("");
    }
    return agent_link_set_up(agent_host->link, plan, &(AgentReady){0}, cancel, error)
               ? g_steal_pointer(&sandbox)
               : NULL;
}

static void add_words(GStrvBuilder *strings, const Job *job, const char *view, GStrv words)
{
    if (view)
        layout_redirect(words, job, view);
    g_strv_builder_addv(strings, (const char **)words);
    g_strv_builder_add(strings, "");
}

static RunOrder add_start(GStrvBuilder *strings, const RunSpec *spec, const char *view)
{
    const Job *job = spec->job;
    g_auto(GStrv) command = job_with_seed(job->command, spec->seed);
    g_auto(GStrv) env = job_environment(job, spec->seed);
    if (poison_is_planned(spec->stalls))
        env = poison_environment(env);
    add_words(strings, job, view, command);
    add_words(strings, job, view, env);
    return (RunOrder){g_strv_length(command), g_strv_length(env), .snapshot = 0};
}

/* Steered runs can share a snapshot only if they have the same job and environment, which poison
 * changes. */
static uint64_t kind_of_run(const RunSpec *spec)
{
    char start[16] = "";
    memcpy(start, spec->job->key.hex, sizeof start - 1);
    return g_ascii_strtoull(start, NULL, 16) << 1 | poison_is_planned(spec->stalls);
}

static bool starts_in_wrapper(Sandbox *sandbox, const Job *job)
{
    if (!g_str_equal(sandbox->examined_job.hex, job->key.hex)) {
        g_autofree char *program = guest_first_program(job);
        sandbox->starts_in_wrapper = wrapper_is_program(program);
        sandbox->examined_job = job->key;
    }
    return sandbox->starts_in_wrapper;
}

static bool send_order(Sandbox *sandbox, const RunSpec *spec, GError **error)
{
    const char *view = sandbox->plan->text[SETUP_VIEW];
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    RunOrder order = add_start(builder, spec, view);
    order.traced = !sandbox->emulator_files && starts_in_wrapper(sandbox, spec->job);
    order.exact = spec->stalls != NULL;
    order.debug_key = spec->debug_key;
    order.snapshot = spec->debug_from;
    if (spec->may_warm && !spec->debug_key && spec->stalls)
        order.snapshot = stall_board_snapshot_key(emulator_files_board(sandbox->emulator_files),
                                                  kind_of_run(spec), spec->seed);
    sandbox->last_had_snapshot = order.snapshot != 0;
    g_auto(GStrv) strings = g_strv_builder_end(builder);
    return agent_link_send(sandbox->link, MESSAGE_RUN, &order, sizeof order,
                           (const char *const *)strings, error);
}

static bool take_sample(Sandbox *sandbox, RunState *run, const ProgressSample *taken,
                        GError **error)
{
    if (run->state != HANG_NONE)
        return true;
    AgentHost *agent_host = sandbox->agent_host;
    ProgressSample sample = *taken;
    if (agent_host) {
        double share = agent_host->share(agent_host);
        sample.progress = (int64_t)((double)sample.progress * share);
        sample.cpu = (int64_t)((double)sample.cpu * share);
    }
    run->stopped = sample.stopped;
    run_state_sample(run, &sample);
    if (run->state == HANG_NONE)
        return true;
    int32_t pid = run->board ? stall_board_hung_process(run->board, run->execution->running) : 0;
    return agent_link_send(sandbox->link, MESSAGE_DUMP, &pid, sizeof pid, NULL, error);
}

static bool take_message(Sandbox *sandbox, RunState *run, const AgentMessage *message,
                         GError **error)
{
    Execution *execution = run->execution;
    switch (message->type) {
    case MESSAGE_OUTPUT:
        hang_timer_output(&run->timer);
        return files_write_all(execution->output, message->data, message->size) ||
               error_errno(error, "cannot keep the run's output");
    case MESSAGE_SAMPLE:
        return take_sample(sandbox, run, message->data, error);
    case MESSAGE_RUNNING:
        g_array_append_vals(execution->running, message->data, 1);
        return true;
    case MESSAGE_WRITTEN:
        g_ptr_array_add(execution->written, g_strdup(message->data));
        return true;
    case MESSAGE_PROCESS:
        g_byte_array_append(execution->process_log, message->data, (guint)message->size);
        return true;
    case MESSAGE_ENDED:
        sandbox->last = *(const RunEnded *)message->data;
        return true;
    default:
        return error_fail(error, "the run's sandbox sent message %d out of turn", message->type);
    }
}

static Execution *start_execution(const Sandbox *sandbox, GError **error)
{
    g_autoptr(Execution) execution = execution_new();
    execution->emulated = sandbox->emulator_files != NULL;
    execution->folder = g_strdup(sandbox->plan->text[SETUP_FOLDER]);
    execution->view = g_strdup(sandbox->plan->text[SETUP_VIEW]);
    execution->output = memfd_create("output", MFD_CLOEXEC);
    if (execution->output >= 0)
        return g_steal_pointer(&execution);
    error_format_errno(error, "cannot keep the run's output");
    return NULL;
}

static char *path_from_here(const Sandbox *sandbox, const char *guest)
{
    return g_strconcat(sandbox->agent_files, sandbox->plan->setup.confined ? AGENT_ROOT : "", guest,
                       NULL);
}

static bool await_end(Sandbox *sandbox, RunState *run, Cancel *cancel, GError **error)
{
    AgentMessage message = {0};
    while (message.type != MESSAGE_ENDED)
        if (!agent_link_receive(sandbox->link, &message, cancel, error) ||
            !take_message(sandbox, run, &message, error))
            return false;
    AgentHost *agent_host = sandbox->agent_host;
    if (agent_host)
        return agent_host->fetch(agent_host, run->execution, &sandbox->last, cancel, error);
    g_autofree char *root = path_from_here(sandbox, "/");
    run->execution->root = open(root, O_PATH | O_CLOEXEC);
    return run->execution->root >= 0 || error_errno(error, "cannot reach the run's files");
}

static bool prepare_run(Sandbox *sandbox, const RunSpec *spec, Cancel *cancel, GError **error)
{
    if (!sandbox->emulator_files)
        return !spec->stalls || error_fail(error, "only the qemu-user engine can stall threads");
    return emulator_files_prepare_run(sandbox->emulator_files, sandbox->agent_files, spec, cancel,
                                      error);
}

AgentLink *sandbox_start(void *session, const RunSpec *spec, Cancel *cancel, GError **error)
{
    Sandbox *sandbox = session;
    sandbox->started = clock_wall();
    return prepare_run(sandbox, spec, cancel, error) && send_order(sandbox, spec, error)
               ? sandbox->link
               : NULL;
}

Execution *sandbox_finish(void *session, const RunSpec *spec, Cancel *cancel, GError **error)
{
    Sandbox *sandbox = session;
    g_autoptr(Execution) execution = start_execution(sandbox, error);
    if (!execution)
        return NULL;
    execution->result.warm = execution->emulated && emulator_files_is_warm(sandbox->emulator_files);

    RunState run = {execution, sandbox->plan, &sandbox->last,
                    spec->stalls ? emulator_files_board(sandbox->emulator_files) : NULL,
                    .timer = hang_timer_start(spec, clock_now())};
    g_autoptr(GError) cause = NULL;
    if (await_end(sandbox, &run, cancel, sandbox->agent_host ? &cause : error))
        run_state_conclude(&run);
    else if (sandbox->agent_host)
        execution_set_infra_error(
            execution, sandbox->agent_host->explain_failure(sandbox->agent_host, execution, cause));
    else
        return NULL;
    if (sandbox->emulator_files)
        emulator_files_end_run(sandbox->emulator_files);
    char *why = sandbox->baked_paths
                    ? baked_paths_why_untested(sandbox->baked_paths, spec->job, sandbox->started)
                    : NULL;
    if (why)
        execution_end(execution, FINISH_UNTESTED, why);
    return g_steal_pointer(&execution);
}

static Execution *sandbox_run(void *session, const RunSpec *spec, Cancel *cancel, GError **error)
{
    return sandbox_start(session, spec, cancel, error)
               ? sandbox_finish(session, spec, cancel, error)
               : NULL;
}

static bool sandbox_tidy(void *session)
{
    Sandbox *sandbox = session;
    Micros lifetime =
        MAX(SESSION_LIFETIME, sandbox->last_had_snapshot ? SNAPSHOT_USES * sandbox->last.wall : 0);
    if (sandbox->last.needs_new_agent || clock_now() - sandbox->opened > lifetime)
        return false;
    return !sandbox->last.changed ||
           agent_link_send(sandbox->link, MESSAGE_TIDY, NULL, 0, NULL, NULL);
}

/* The inode is part of the key, since an open sandbox would still show the old folder after it was
 * removed and made again. */
static void add_mount(GStrvBuilder *parts, const Mount *mount)
{
    struct stat status = {0};
    stat(mount->host, &status);
    g_autofree char *inode = g_strdup_printf("%ju", (uintmax_t)status.st_ino);
    g_strv_builder_add_many(parts, mount->guest, mount->host, inode, NULL);
}

/* A hash of all that the sandbox is built from, so that cells which differ only in their command or
 * environment share one. */
static Hash sandbox_key(const Job *job)
{
    const Limits *limits = &job->limits;
    g_autofree char *numbers =
        g_strdup_printf("%d %d %" PRId64 " %" PRId64 " %" PRId64 " %d", job->arch, job->engine,
                        limits->memory, limits->output, limits->disk, limits->processes);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, numbers, job->emulator ?: "", job->cpu ?: "", job->folder,
                            NULL);
    add_mount(builder, &job->image);
    each_in (const Mount, mount, job->mounts)
        add_mount(builder, mount);
    g_auto(GStrv) parts = g_strv_builder_end(builder);
    return hash_strings((const char *const *)parts);
}

const Engine sandbox_engine = {
    .probe = sandbox_probe,
    .session_key = sandbox_key,
    .open = sandbox_open,
    .run = sandbox_run,
    .tidy = sandbox_tidy,
    .close = sandbox_close,
};
