#include "workers/plugin/scout/branch.h"

#include <string.h>
#include <unistd.h>

#include "workers/plugin/scout.h"
#include "workers/plugin/scout/accesses.h"
#include "workers/plugin/scout/descriptor_undo.h"
#include "workers/plugin/scout/tried.h"

enum {
    STACK_SIZE = 1 << 20,
    /* In instructions. A failure soon runs code that has never run, to report itself. */
    TAIL = 20000,
    TAIL_AFTER_NEW_CODE = 200000,
    LONGEST_TAIL = 3000000,
};

bool scouting;

static ucontext_t own_context;
static void (*search_function)(void);
static bool searching; /* There is a checkpoint. */
static Stop stop;

static int64_t exact_stop = NEVER;
static int64_t loose_stop = NEVER;
static bool awaits_step;
static int64_t released_at, spawned_at;

static int64_t count_now(void)
{
    return (int64_t)board->status.summary.instructions;
}

static void stop_for(Stop reason)
{
    stop = reason;
    contexts_swap(local, &own_context);
}

static void set_loose_stop(int64_t count)
{
    loose_stop = count;
    accesses_interrupt_at(count);
}

static Stop go_on(int64_t exact, int64_t loose)
{
    exact_stop = exact;
    set_loose_stop(loose);
    swapcontext(&own_context, &local->context);
    return stop;
}

Stop branch_run_to(int64_t count)
{
    return go_on(count, NEVER);
}

Stop branch_run_past(int64_t count)
{
    return go_on(NEVER, count);
}

Stop branch_run_step(void)
{
    int64_t old_code_at = accesses_new_code_at();

    awaits_step = true;
    released_at = 0;
    go_on(NEVER, NEVER);
    awaits_step = false;
    for (int64_t limit = count_now() + LONGEST_TAIL; stop.kind == STOP_REACHED &&
                                                     accesses_new_code_at() != old_code_at &&
                                                     count_now() < limit;) {
        old_code_at = accesses_new_code_at();
        branch_run_past(old_code_at + TAIL_AFTER_NEW_CODE);
    }
    return stop;
}

int64_t branch_released_at(void)
{
    return released_at;
}

int64_t branch_spawned_at(void)
{
    return spawned_at;
}

static void serve(void)
{
    for (;;) {
        searching = true;
        search_function();
        searching = false;
        go_on(NEVER, NEVER);
    }
}

void branch_start(void (*search)(void))
{
    search_function = search;
    getcontext(&own_context);
    own_context.uc_stack = (stack_t){.ss_sp = plugin_reserve(STACK_SIZE), .ss_size = STACK_SIZE};
    makecontext(&own_context, serve, 0);
    scouting = true;
}

/* The run ends with its first process. */
void branch_end_scout(ScoutEnding ending)
{
    board->scout.ending = ending;
    if (process != board->processes)
        kill(board->processes->host_pid, SIGKILL);
    _exit(0);
}

int64_t scout_next_stop(void)
{
    return exact_stop;
}

static bool has_several_threads(void)
{
    each_thread (thread)
        if (thread != self && threads_process(thread) == process)
            return true;
    return false;
}

static bool last_step_is_over(void)
{
    const BoardStatus *status = &board->status;
    return status->counted_steps == board->plan.steps &&
           board->events[status->events - 1].kind != EVENT_HELD;
}

void scout_before_running(void)
{
    if (!scouting)
        return;
    if (awaits_step && last_step_is_over()) {
        awaits_step = false;
        released_at = count_now();
        set_loose_stop(released_at + TAIL);
    }
    if (searching ? count_now() >= LESSER(exact_stop, loose_stop) : has_several_threads())
        stop_for((Stop){STOP_REACHED, 0, 0});
    accesses_note_turn();
}

void scout_before_lasting_step(void)
{
    if (searching)
        stop_for((Stop){STOP_LASTING, 0, 0});
}

/* Others cannot tell when a thread reads the clock or maps memory, except by what they share. */
static bool concerns_others(const GuestCall *call)
{
    return call->kind != CALL_PRIVATE && call->kind != CALL_CLOCK && call->kind != CALL_YIELD &&
           call->kind != CALL_MMAP && call->kind != CALL_ADVISE && call->kind != CALL_SIGRETURN;
}

void scout_before_call(const GuestCall *call)
{
    if (!searching)
        return;
    if (concerns_others(call) && call->kind != CALL_FUTEX && call->kind != CALL_THREAD)
        accesses_note_call();

    CallEffect effect = farm_call_effect(call);
    int status = (int)call->args[0] & 0xff;
    if (effect == EFFECT_LASTING && (call->kind == CALL_EXIT_GROUP || call->kind == CALL_EXIT))
        stop_for((Stop){STOP_EXITING, status, tried_key(STOP_EXITING, status)});
    else if (effect == EFFECT_LASTING ||
             (effect != EFFECT_UNDONE && !descriptor_undo_prepare(call, effect)))
        scout_before_lasting_step();
}

void scout_before_retry(int fd)
{
    if (searching)
        descriptor_undo_prepare_stream(fd);
}

void scout_after_call(const GuestCall *call, int64_t result)
{
    if (!scouting)
        return;
    local->calls.returned = concerns_others(call);
    spawned_at = call->kind == CALL_THREAD ? count_now() : spawned_at;
    if (searching && result >= 0 && call->kind == CALL_OTHER &&
        farm_call_effect(call) == EFFECT_OPENS)
        descriptor_undo_opened((int)result);
}

/* A runtime that reports a failure may write files or start a debugger before it dies, which would
 * end the branch too early. And a suite goes on after a failed case. */
void scout_read_output(const char *text, size_t size)
{
    static const char *const alarms[] = {
        "ssert",  "ASSERT",    "atal",      "FATAL",   "panic",     "FAIL",        "not ok",
        "orrupt", "Unhandled", "Traceback", "SIGSEGV", "Sanitizer", "Exception in"};

    for (size_t i = 0; searching && i < COUNT_OF(alarms); i++)
        if (memmem(text, size, alarms[i], strlen(alarms[i]))) {
            stop_for((Stop){STOP_ALARMING, 0, tried_key(accesses_whereabouts(), i)});
            return;
        }
}

/* Outside a search nothing was tried, so the run fails as it is. */
static void fail(Stop reason)
{
    if (searching)
        stop_for(reason);
    if (scouting && tried_add(WAY_FINISH, reason.key)) {
        board->scout.proposes = true;
        board->scout.switch_count = 0;
        branch_end_scout(SCOUT_FOUND);
    }
}

void scout_dying(int guest_signal)
{
    if (scouting)
        fail((Stop){STOP_DYING, 0, tried_key(accesses_whereabouts(), guest_signal)});
}

void scout_conclude(void)
{
    uint32_t key = STOP_STUCK;

    if (!scouting)
        return;
    each_thread (thread)
        if (threads_process(thread) == process && contexts_local(thread)->calls.depth) {
            const CallStack *stack = &contexts_local(thread)->calls;
            key |= 1U << random_mix(stack->calls[(stack->depth - 1) % STACK_DEPTH].context) % 32;
        }
    fail((Stop){STOP_STUCK, 0, tried_key(STOP_STUCK, key)});
    branch_end_scout(SCOUT_REACHED_END);
}
