#include "workers/sandbox/sandbox.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "images/data/qemu/notes.h"
#include "workers/host.h"
#include "workers/patience.h"
#include "workers/sandbox/kit.h"
#include "workers/sandbox/layout.h"
#include "workers/sandbox/probe.h"

/* An overlay goes on showing the files that it has seen, though the user may have replaced them. */
#define SESSION_LIFETIME MINUTE
/* No seed has more digits, and no test is likely to name it. */
#define LONGEST_SEED 4027443109U

enum {
    NOTE_WIDTH = 500
};

typedef struct {
    const Job *job;
    AgentPlan *plan;
    AgentLink *link;
    Kit *kit;   /* NULL for the native engine. */
    char *root; /* The guest's "/", as this process can reach it. */
    Micros opened;
    Ended last;
    Venue *venue; /* NULL for this host. It owns the link. */
} Sandbox;

/* A run under way. */
typedef struct {
    Sandbox *sandbox;
    Execution *execution;
    StallBoard *board; /* NULL for a plain run. */
    Patience patience;
    PatienceState state;
    bool stopped;
} Attempt;

static void sandbox_close(void *session)
{
    Sandbox *sandbox = session;
    if (!sandbox->venue)
        agent_link_free(sandbox->link);
    kit_free(sandbox->kit);
    agent_plan_free(sandbox->plan);
    g_free(sandbox->root);
    g_free(sandbox);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sandbox, sandbox_close)

static bool plan_files(Sandbox *sandbox, const char *scratch, GError **error)
{
    if (sandbox->plan->setup.confined) {
        layout_confined(sandbox->plan, sandbox->job, scratch);
        return true;
    }
    g_autofree char *real = realpath(scratch, NULL);
    g_autofree char *view = g_build_filename(real ? real : scratch, "view", NULL);
    layout_unconfined(sandbox->plan, sandbox->job, view);
    return files_make_folder(view, error);
}

static void *sandbox_open(const Job *job, const char *scratch, Cancel *cancel, GError **error)
{
    if (!sandbox_probe(job, &(Abilities){0}, cancel, error))
        return NULL;
    const Host *host = host_get();
    g_autoptr(Sandbox) sandbox = g_new(Sandbox, 1);
    *sandbox = (Sandbox){job, agent_plan_new(), .opened = clock_now()};
    bool native = job->engine == ENGINE_NATIVE;
    sandbox->plan->setup = (Setup){job->limits.memory, job->limits.output, job->limits.disk,
                                   job->limits.processes, .confined = !host->no_namespaces};
    sandbox->plan->setup.no_cores =
        native && (host->cores == CORES_ELSEWHERE || (host->core_folder && host->no_namespaces));
    if (!plan_files(sandbox, scratch, error) ||
        (!native && !(sandbox->kit = kit_new(job, sandbox->plan, scratch, cancel, error))))
        return NULL;

    Ready ready = {0};
    sandbox->link = agent_link_open(sandbox->plan, &ready, cancel, error);
    sandbox->root = host->no_namespaces ? g_strdup("/")
                                        : g_strdup_printf("/proc/%d/root" AGENT_ROOT, ready.pid);
    return sandbox->link ? g_steal_pointer(&sandbox) : NULL;
}

void *sandbox_open_at(Venue *venue, const Job *job, const char *scratch, Cancel *cancel,
                      GError **error)
{
    g_autoptr(Sandbox) sandbox = g_new(Sandbox, 1);
    AgentPlan *plan = agent_plan_new();
    *sandbox = (Sandbox){job, plan, venue->link, .opened = clock_now(), .venue = venue};
    plan->setup = (Setup){job->limits.memory, job->limits.output, job->limits.disk,
                          job->limits.processes, .confined = true};
    layout_confined(plan, job, scratch);
    g_autofree char *image = venue->path_of(job->image.host);
    agent_plan_set(plan, SETUP_IMAGE, image);
    each_in (PlannedLayer, layer, plan->layers) {
        g_autofree char *host = layer->host;
        layer->host = *host ? venue->path_of(host) : g_strdup("");
    }
    return agent_link_set_up(venue->link, plan, &(Ready){0}, cancel, error)
               ? g_steal_pointer(&sandbox)
               : NULL;
}

static void add_words(GStrvBuilder *strings, const Sandbox *sandbox, GStrv words)
{
    const char *view = sandbox->plan->text[SETUP_VIEW];
    if (view)
        layout_redirect(words, sandbox->job, view);
    g_strv_builder_addv(strings, (const char **)words);
    g_strv_builder_add(strings, "");
}

static RunOrder add_start(GStrvBuilder *strings, const Sandbox *sandbox, uint64_t seed)
{
    g_auto(GStrv) command = job_with_seed(sandbox->job->command, seed);
    g_auto(GStrv) env = job_environment(sandbox->job, seed);
    add_words(strings, sandbox, command);
    add_words(strings, sandbox, env);
    return (RunOrder){g_strv_length(command), g_strv_length(env), WARM_NOT};
}

/* A session's first run is cold, so that a job which runs only once starts no zygote. */
static uint32_t choose_zygote(const Sandbox *sandbox, const RunSpec *spec)
{
    if (!spec->may_warm || !sandbox->plan->setup.hooks || !sandbox->last.pid)
        return WARM_NOT;
    return spec->stalls ? WARM_STALLS : WARM_PLAIN;
}

static bool send_order(Sandbox *sandbox, const RunSpec *spec, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    RunOrder order = add_start(builder, sandbox, spec->seed);
    order.warm = choose_zygote(sandbox, spec);
    if (order.warm != WARM_NOT)
        add_start(builder, sandbox, LONGEST_SEED);
    g_auto(GStrv) strings = g_strv_builder_end(builder);
    return agent_link_send(sandbox->link, MESSAGE_RUN, &order, sizeof order,
                           (const char *const *)strings, error);
}

static bool take_sample(Attempt *attempt, const Sample *taken, GError **error)
{
    if (attempt->state != PATIENCE_LEFT)
        return true;
    const StallBoard *board = attempt->board;
    Venue *venue = attempt->sandbox->venue;
    Sample sample = *taken;
    if (venue) {
        double share = venue->share(venue);
        sample.progress = (int64_t)((double)sample.progress * share);
        sample.cpu = (int64_t)((double)sample.cpu * share);
    }
    attempt->stopped = sample.stopped;
    attempt->state =
        patience_sample(&attempt->patience, &sample, clock_now(),
                        board ? stall_board_time(board) : 0, board && stall_board_stalling(board));
    return attempt->state == PATIENCE_LEFT ||
           agent_link_send(attempt->sandbox->link, MESSAGE_DUMP, NULL, 0, NULL, error);
}

static bool take_message(Attempt *attempt, const AgentMessage *message, GError **error)
{
    Execution *execution = attempt->execution;
    switch (message->type) {
    case MESSAGE_OUTPUT:
        patience_output(&attempt->patience);
        return files_write_all(execution->output, message->data, message->size) ||
               error_errno(error, "cannot keep the run's output");
    case MESSAGE_SAMPLE:
        return take_sample(attempt, message->data, error);
    case MESSAGE_RUNNING:
        g_array_append_vals(execution->running, message->data, 1);
        return true;
    case MESSAGE_WRITTEN:
        g_ptr_array_add(execution->written, g_strdup(message->data));
        return true;
    case MESSAGE_ENDED:
        attempt->sandbox->last = *(const Ended *)message->data;
        return true;
    default:
        return error_fail(error, "the run's sandbox sent message %d out of turn", message->type);
    }
}

/* NULL if the run left no such note. */
static char *read_note(const Attempt *attempt, const char *name, int pid)
{
    char path[PATH_MAX];
    char text[PATH_MAX] = "";
    if (!attempt->sandbox->last.changed ||
        !note_path(path, attempt->sandbox->plan->text[SETUP_NOTES], name, pid))
        return NULL;
    g_auto(Fd) fd = execution_open(attempt->execution, path);
    /* It is empty if its writer was cut short. */
    return fd < 0
               ? NULL
               : text_one_line(read(fd, text, sizeof text - 1) > 0 ? text : "the emulator failed",
                               NOTE_WIDTH);
}

/* Takes REASON. */
static void end_as(Execution *execution, Ending ending, char *reason)
{
    g_free(execution->reason);
    execution->ending = ending;
    execution->reason = reason;
}

static void explain_cut(const Attempt *attempt, Cut cut)
{
    Execution *execution = attempt->execution;
    const Limits *limits = &attempt->sandbox->job->limits;
    bool deadlock = attempt->state == PATIENCE_DEADLOCK;
    switch (cut) {
    case CUT_NONE:
        break;
    case CUT_DUMPED:
        execution->result.computing = !deadlock && patience_is_computing(&attempt->patience);
        end_as(execution, deadlock ? ENDING_DEADLOCK : ENDING_TIMEOUT,
               g_strdup(attempt->stopped ? "stopped itself"
                        : deadlock       ? "deadlock"
                                         : "timed out"));
        break;
    case CUT_MEMORY:
        end_as(execution, ENDING_LIMIT,
               g_strdup_printf("used more than its %s of memory", units_size(limits->memory).text));
        break;
    case CUT_OUTPUT:
        end_as(
            execution, ENDING_LIMIT,
            g_strdup_printf("printed more than its %s of output", units_size(limits->output).text));
        break;
    case CUT_DISK:
        end_as(execution, ENDING_LIMIT,
               g_strdup_printf("filled its %s of disk", units_size(limits->disk).text));
        break;
    case CUT_PROCESSES:
        end_as(
            execution, ENDING_LIMIT,
            g_strdup_printf("started more than its %d processes and threads", limits->processes));
        break;
    case CUT_EXEC:
        end_as(execution, ENDING_UNTESTED,
               g_strdup("it starts another program, which this QEMU cannot emulate on this host"));
        break;
    }
}

/* Only our own QEMU tells which signals the test sent itself. */
static bool was_killed_from_outside(const Attempt *attempt)
{
    int signal = attempt->execution->result.signal;
    if (!attempt->sandbox->plan->setup.hooks)
        return signal == SIGKILL;
    g_autofree char *own = read_note(attempt, NOTE_KILLED, attempt->execution->pid);
    g_autofree char *group = read_note(attempt, NOTE_KILLED, 0);
    return hook_is_ending_signal(signal) && !own && !group;
}

/* Takes REASON, which may be NULL. */
static void make_void(Execution *execution, char *reason)
{
    if (!reason)
        return;
    end_as(execution, ENDING_UNTESTED, g_strdup(reason));
    g_free(execution->excuse);
    execution->excuse = reason;
}

static void collect_trace(const Attempt *attempt)
{
    Execution *execution = attempt->execution;
    g_autoptr(GError) error = NULL;
    execution->result.stalled = MIN(stall_board_time(attempt->board), execution->result.wall);
    execution->result.trace = stall_board_collect(attempt->board, &error);
    if (error && execution->ending != ENDING_UNTESTED)
        make_void(execution, g_strdup(execution->excuse ? execution->excuse : error->message));
}

static void conclude(const Attempt *attempt, const Ended *ended)
{
    Execution *execution = attempt->execution;
    execution->pid = ended->pid;
    execution->result.wall = ended->wall;
    execution->result.cpu = ended->cpu;
    execution->result.warm = ended->warm;
    execution->result.peak_memory = ended->peak_memory;
    /* A crash whose core filled the disk is still a crash. */
    bool crashed =
        ended->cut == CUT_DISK && WIFSIGNALED(ended->status) && WTERMSIG(ended->status) != SIGKILL;
    if (ended->cut == CUT_NONE || crashed) {
        execution->result.exit_code = WIFEXITED(ended->status) ? WEXITSTATUS(ended->status) : 0;
        execution->result.signal = WIFSIGNALED(ended->status) ? WTERMSIG(ended->status) : 0;
    } else {
        explain_cut(attempt, ended->cut);
    }

    if (execution->ending != ENDING_LIMIT) {
        execution->excuse = read_note(attempt, NOTE_EXCUSE, NOTE_NO_PID);
        char *untested = read_note(attempt, NOTE_UNTESTED, NOTE_NO_PID);
        if (untested)
            end_as(execution, ENDING_UNTESTED, untested);
        make_void(execution, read_note(attempt, NOTE_FAULT, NOTE_NO_PID));
    }
    if (execution->result.signal && was_killed_from_outside(attempt))
        make_void(execution, g_strdup_printf("killed from outside by SIG%s",
                                             sigabbrev_np(execution->result.signal)));
    if (attempt->board)
        collect_trace(attempt);
}

static Execution *start_execution(const Sandbox *sandbox, GError **error)
{
    g_autoptr(Execution) execution = execution_new();
    execution->emulated = sandbox->kit != NULL;
    execution->folder = g_strdup(sandbox->plan->text[SETUP_FOLDER]);
    execution->view = g_strdup(sandbox->plan->text[SETUP_VIEW]);
    execution->output = memfd_create("output", MFD_CLOEXEC);
    if (execution->output >= 0)
        return g_steal_pointer(&execution);
    error_format_errno(error, "cannot keep the run's output");
    return NULL;
}

static bool follow(Attempt *attempt, Cancel *cancel, GError **error)
{
    AgentMessage message = {0};
    while (message.type != MESSAGE_ENDED)
        if (!agent_link_receive(attempt->sandbox->link, &message, cancel, error) ||
            !take_message(attempt, &message, error))
            return false;
    Venue *venue = attempt->sandbox->venue;
    if (venue)
        return venue->fetch(venue, attempt->execution, &attempt->sandbox->last, cancel, error);
    attempt->execution->root = open(attempt->sandbox->root, O_PATH | O_CLOEXEC);
    return attempt->execution->root >= 0 || error_errno(error, "cannot reach the run's files");
}

static Execution *sandbox_run(void *session, const RunSpec *spec, Cancel *cancel, GError **error)
{
    Sandbox *sandbox = session;
    if (spec->stalls && !sandbox->kit) {
        error_format(error, ERROR_FAILED, "the native engine cannot stall threads");
        return NULL;
    }
    g_autoptr(Execution) execution = start_execution(sandbox, error);
    if (!execution || (sandbox->kit && !kit_arm(sandbox->kit, spec->stalls, error)) ||
        !send_order(sandbox, spec, error))
        return NULL;

    Attempt attempt = {sandbox, execution, spec->stalls ? kit_board(sandbox->kit) : NULL,
                       .patience = patience_start(spec, clock_now())};
    g_autoptr(GError) cause = NULL;
    if (follow(&attempt, cancel, sandbox->venue ? &cause : error))
        conclude(&attempt, &sandbox->last);
    else if (sandbox->venue)
        make_void(execution, sandbox->venue->mourn(sandbox->venue, execution, cause));
    else
        return NULL;
    return g_steal_pointer(&execution);
}

static bool sandbox_tidy(void *session)
{
    Sandbox *sandbox = session;
    if (sandbox->last.spoiled || clock_now() - sandbox->opened > SESSION_LIFETIME)
        return false;
    return !sandbox->last.changed ||
           agent_link_send(sandbox->link, MESSAGE_TIDY, NULL, 0, NULL, NULL);
}

const Engine sandbox_engine = {
    .probe = sandbox_probe,
    .open = sandbox_open,
    .run = sandbox_run,
    .tidy = sandbox_tidy,
    .close = sandbox_close,
};
