#include "workers/sandbox/run_state.h"

#include <sys/wait.h>

#include "base/text.h"
#include "base/units.h"
#include "images/data/qemu/process_log.h"
#include "triage/evidence.h"

enum {
    NOTE_WIDTH = 500,
    /* A steered run has one processor, and its clock may be slower than the host's. It gets this
     * many timeouts more, for as long as its own clock has not reached the first. */
    SPARE_TIMEOUTS = 3,
};

void run_state_sample(RunState *run, const ProgressSample *sample)
{
    StallProgress steered = run->board ? stall_board_progress(run->board) : (StallProgress){0};
    Micros timeout = run->timer.timeout;
    Micros spare = run->board && steered.clock < timeout ? SPARE_TIMEOUTS * timeout : 0;

    run->verdict = run->timer.disabled ? VERDICT_NONE : steered.verdict;
    if (run->verdict == VERDICT_NONE)
        run->state = hang_timer_sample(&run->timer, sample, clock_now(), steered.stalled + spare);
    else
        run->state = run->verdict == VERDICT_DEADLOCK ? HANG_DEADLOCK : HANG_TIMEOUT;
}

/* NULL if the run left no such note. */
static char *read_note(const RunState *run, const char *name, int pid)
{
    char path[PATH_MAX];
    char text[PATH_MAX] = "";
    if (!run->ended->changed || !note_path(path, run->plan->text[SETUP_NOTES], name, pid))
        return NULL;
    g_auto(Fd) fd = execution_open(run->execution, path);
    /* It is empty if its writer was cut short. */
    return fd < 0
               ? NULL
               : text_one_line(read(fd, text, sizeof text - 1) > 0 ? text : "the emulator failed",
                               NOTE_WIDTH);
}

static void read_process_log(const RunState *run)
{
    char path[PATH_MAX];
    if (!run->ended->changed || !run->execution->emulated ||
        !note_path(path, run->plan->text[SETUP_NOTES], PROCESS_LOG_NAME, NOTE_NO_PID))
        return;
    g_auto(Fd) fd = execution_open(run->execution, path);
    GByteArray *log = run->execution->process_log;
    guint8 piece[16384];
    for (ssize_t got = 0;
         fd >= 0 && log->len < PROCESS_LOG_LIMIT && (got = read(fd, piece, sizeof piece)) > 0;)
        g_byte_array_append(log, piece, (guint)got);

    g_autofree char *no_leak_check = read_note(run, NOTE_NO_LEAK_CHECK, NOTE_NO_PID);
    run->execution->no_leak_check = no_leak_check != NULL;
}

static void explain_hang(const RunState *run)
{
    bool deadlock = run->state == HANG_DEADLOCK;
    const char *reason = deadlock ? "deadlock" : "timed out";
    if (deadlock)
        g_array_set_size(run->execution->running, 0); /* In a deadlock, no thread is running. */
    run->execution->result.computing =
        !deadlock && !run->verdict && hang_timer_is_computing(&run->timer);
    execution_end(run->execution, deadlock ? FINISH_DEADLOCK : FINISH_TIMEOUT,
                  g_strdup(run->stopped ? EVIDENCE_STOPPED : reason));
}

static char *limit_reason(const AgentSetup *limits, KillReason kill_reason)
{
    switch (kill_reason) {
    case KILL_MEMORY:
        return g_strdup_printf("used more than its %s of memory", units_size(limits->memory).text);
    case KILL_OUTPUT:
        return g_strdup_printf("printed more than its %s of output",
                               units_size(limits->output).text);
    case KILL_DISK:
        return g_strdup_printf("filled its %s of disk", units_size(limits->disk).text);
    case KILL_FILES:
        return g_strdup_printf("made more than its %s files", units_count(MOST_RUN_FILES).text);
    default:
        return g_strdup_printf("started more than its %d processes and threads", limits->processes);
    }
}

static void explain_kill(const RunState *run, KillReason kill_reason)
{
    if (kill_reason == KILL_DUMPED && run->verdict != VERDICT_TOO_MANY_THREADS)
        explain_hang(run);
    else if (kill_reason == KILL_EXEC)
        execution_end(
            run->execution, FINISH_UNTESTED,
            g_strdup("it starts another program, which this QEMU cannot emulate on this host"));
    else if (kill_reason == KILL_MEMORY && run->board && stall_board_poisons(run->board))
        execution_end(run->execution, FINISH_UNTESTED,
                      g_strdup("poisoning filled memory that it would have left untouched"));
    else
        execution_end(run->execution, FINISH_LIMIT, limit_reason(&run->plan->setup, kill_reason));
}

/* Only our own QEMU tells which signals the test sent itself. */
static bool was_killed_from_outside(const RunState *run)
{
    int signal = run->execution->result.signal;
    if (!run->plan->setup.hooks)
        return signal == SIGKILL;
    g_autofree char *own = read_note(run, NOTE_KILLED, run->execution->pid);
    g_autofree char *group = read_note(run, NOTE_KILLED, 0);
    return hook_is_ending_signal(signal) && !own && !group;
}

static void collect_trace(const RunState *run)
{
    Execution *execution = run->execution;
    g_autoptr(GError) error = NULL;
    execution->result.stalled =
        MIN(stall_board_progress(run->board).stalled, execution->result.wall);
    execution->result.trace = stall_board_collect(run->board, &error);
    if (!error && stall_board_is_scout(run->board))
        execution_end(execution, FINISH_SCOUTED, NULL);
    if (error && execution->finish != FINISH_UNTESTED)
        execution_set_infra_error(
            execution,
            g_strdup(execution->infra_reason ? execution->infra_reason : error->message));
}

void run_state_conclude(const RunState *run)
{
    const RunEnded *ended = run->ended;
    Execution *execution = run->execution;
    execution->pid = ended->pid;
    execution->result.wall = ended->wall;
    execution->result.cpu = ended->cpu;
    execution->result.warm |= ended->resumed;
    execution->result.peak_memory = ended->peak_memory;
    /* A crash whose core filled the disk is still a crash. */
    bool crashed = (ended->kill_reason == KILL_DISK || ended->kill_reason == KILL_FILES) &&
                   WIFSIGNALED(ended->status) && WTERMSIG(ended->status) != SIGKILL;
    if (ended->kill_reason == KILL_NONE || crashed) {
        execution->result.exit_code = WIFEXITED(ended->status) ? WEXITSTATUS(ended->status) : 0;
        execution->result.signal = WIFSIGNALED(ended->status) ? WTERMSIG(ended->status) : 0;
    } else {
        explain_kill(run, ended->kill_reason);
    }

    if (execution->finish != FINISH_LIMIT) {
        execution->infra_reason = read_note(run, NOTE_EXCUSE, NOTE_NO_PID);
        char *untested = read_note(run, NOTE_UNTESTED, NOTE_NO_PID);
        if (untested)
            execution_end(execution, FINISH_UNTESTED, untested);
        execution_set_infra_error(execution, read_note(run, NOTE_FAULT, NOTE_NO_PID));
    }
    if (execution->result.signal && was_killed_from_outside(run))
        execution_set_infra_error(execution,
                                  g_strdup_printf("killed from outside by SIG%s",
                                                  sigabbrev_np(execution->result.signal)));
    read_process_log(run);
    if (run->board)
        collect_trace(run);
}
