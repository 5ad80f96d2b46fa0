/* Counts a debugged run's positions, and stops it where the farm's orders say. It only ever gives a
 * thread fewer instructions than the scheduler would, which changes nothing (scheduler.c). */
#include "workers/plugin/debug/parts.h"

#include <string.h>

enum {
    LONGEST_STRETCH = 1 << 20 /* Instructions between looks at the host's clock. */
};

/* The farm gets the chance of a snapshot this often, by the host's clock. */
#define PAUSE_INTERVAL (250 * MILLISECOND)

typedef struct {
    Position last_step; /* As the signal came. */
    Position fault;
} Handler;

typedef struct {
    int tid;
    Position last_step;
    uint32_t depth; /* Of signal handlers. */
    Handler handlers[MOST_HANDLERS];
} History;

static const GuestKernel *inner;
static History *histories; /* By the index of the thread. */
static Position last_instruction;
static int counted_pid; /* Differs from the process's just after an execve() or a fork(). */

static struct {
    uint32_t serial; /* Of the orders that it is for. */
    uint32_t depth;  /* It passes through handlers that are deeper. */
    bool done;
} step;

static History *history_of(const BoardThread *thread)
{
    History *history = &histories[thread - board->threads];
    if (history->tid != thread->tid)
        *history = (History){.tid = thread->tid};
    return history;
}

DebugThread positions_describe(const BoardThread *thread)
{
    const BoardProcess *owner = threads_process(thread);
    DebugThread described = {.last = owner->last_position,
                             .from = owner->first_position,
                             .pid = owner->pid,
                             .tid = thread->tid,
                             .state = thread->state};

    memcpy(described.name, thread->name, sizeof thread->name);
    if (owner != process)
        return described;
    const History *history = history_of(thread);
    GuestRegisters registers = farm_debug_registers(thread->tid);
    described.last_step = history->last_step;
    for (uint32_t i = 0; i < LESSER(history->depth, MOST_HANDLERS); i++)
        described.faults[i] = history->handlers[(history->depth - 1 - i) % MOST_HANDLERS].fault;
    described.pc = registers.pc;
    described.sp = registers.sp;
    described.thread_pointer = registers.thread_pointer;
    described.argument = registers.argument;
    return described;
}

bool positions_in_target(void)
{
    const DebugOrders *orders = &board->debug.orders;
    return process->pid == orders->pid && board->status.position >= orders->from;
}

static int64_t host_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return clock_nanoseconds(&now);
}

static void stop(StopReason reason, int detail, const GuestSignal *signal)
{
    const BoardStatus *status = &board->status;
    uint32_t checkpoints = status->checkpoints;

    serve_stop(
        (DebugStop){
            .position = status->position,
            .previous = process->last_position,
            .from = process->first_position,
            .instructions = status->summary.instructions,
            .hash = status->summary.hash,
            .checkpoint_hash = checkpoints ? board->checkpoints[checkpoints - 1].hash : 0,
            .fault_address = signal ? signal->address : 0,
            .checkpoints = checkpoints,
            .reason = reason,
            .pid = process->pid,
            .parent = process->parent == NOBODY ? 0 : board->processes[process->parent].pid,
            .tid = self ? self->tid : 0,
            .signal = signal ? signal->number : 0,
            .gdb_signal = signal ? signal->gdb_number : 0,
            .detail = detail,
            .is_fault = signal && signal->is_fault,
        },
        signal);
    board->debug.pause_at = host_time() + PAUSE_INTERVAL;
}

void positions_report(StopReason reason, int detail)
{
    stop(reason, detail, NULL);
}

/* RESUMING is whether the current thread is about to execute an instruction. */
static bool has_arrived(bool resuming)
{
    const DebugOrders *orders = &board->debug.orders;

    if (counted_pid != process->pid) {
        counted_pid = process->pid;
        process->first_position = board->status.position;
    }
    if (!positions_in_target())
        return false;
    traps_refresh(process->last_position, process->last_position == last_instruction);
    if (step.serial != orders->serial) {
        const BoardThread *thread = orders->step ? threads_find(orders->step) : NULL;
        step = (__typeof__(step)){orders->serial, thread ? history_of(thread)->depth : 0, false};
    }
    if (step.done && resuming && self->tid == orders->step)
        return history_of(self)->depth <= step.depth || board->status.position >= orders->goal;
    return board->status.position >= orders->goal || (orders->step && !threads_find(orders->step));
}

/* Something other than an instruction takes a position. So does what came before it, which may have
 * been an instruction that was begun and not completed. */
static void pass_event(StopReason reason, int detail, const GuestSignal *signal)
{
    board->status.position++;
    if (reason != STOP_ARRIVED && board->debug.orders.instructions)
        stop(reason, detail, signal);
    while (has_arrived(false))
        stop(STOP_ARRIVED, detail, signal);
    process->last_position = board->status.position++;
}

static int64_t resume(void)
{
    const DebugOrders *orders = &board->debug.orders;
    int64_t stretch = inner->resume();

    if (farm_debug_signal_is_due())
        return stretch;
    for (;;) {
        if (has_arrived(true))
            stop(STOP_ARRIVED, 0, NULL);
        else if (orders->instructions && board->status.summary.instructions >= orders->instructions)
            stop(STOP_HUNG, 0, NULL);
        else if (host_time() >= board->debug.pause_at)
            stop(STOP_PAUSED, 0, NULL);
        else
            break;
    }
    process->last_position = board->status.position;
    if (orders->step == self->tid && history_of(self)->depth <= step.depth)
        return 1;
    stretch = LESSER(stretch, LONGEST_STRETCH);
    if (orders->instructions)
        stretch =
            LESSER(stretch, (int64_t)(orders->instructions - board->status.summary.instructions));
    return positions_in_target()
               ? (int64_t)LESSER((uint64_t)stretch, orders->goal - board->status.position)
               : stretch;
}

static void ran(int64_t instructions, bool paused)
{
    History *history = history_of(self);

    board->status.position += instructions;
    if (instructions > 0) {
        last_instruction = history->last_step = process->last_position = board->status.position - 1;
        step.done |= self->tid == board->debug.orders.step && history->depth <= step.depth;
    }
    inner->ran(instructions, paused);
}

static void on_signal(const GuestSignal *signal)
{
    SignalAction action = farm_signal_action(signal->number);
    History *history = history_of(self);

    pass_event(action == ACTION_DEFAULT && signals_kills_by_default(signal->number)
                   ? STOP_FATAL_SIGNAL
                   : STOP_ARRIVED,
               0, signal);
    if (action >= ACTION_HANDLE)
        history->handlers[history->depth++ % MOST_HANDLERS] =
            (Handler){history->last_step, signal->is_fault ? process->last_position : 0};
}

static void before_call(const GuestCall *call)
{
    History *history = history_of(self);

    pass_event(STOP_ARRIVED, 0, NULL);
    if (call->kind == CALL_SIGRETURN && history->depth > 0)
        history->last_step = history->handlers[--history->depth % MOST_HANDLERS].last_step;
    files_watch_folder();
    inner->before_call(call);
}

static long host_call(const HostCall *call)
{
    return board->debug.orders.reports_files ? files_watch_call(call, inner->host_call)
                                             : inner->host_call(call);
}

static void process_end(int status)
{
    if (board->debug.orders.instructions || !farm_debug_on_signal)
        stop(STOP_EXIT, status, NULL);
    inner->process_end(status);
}

/* All code is instrumented, so that a new watchpoint needs none of it to be translated again. */
static bool watches(uint64_t address, size_t size)
{
    inner->watches(address, size);
    return true;
}

void debug_start(void)
{
    static GuestKernel kernel;

    if (!board->order.debug_key)
        return;
    board->status.position = board->status.position ?: 1;
    inner = farm_kernel;
    kernel = *inner;
    kernel.resume = resume;
    kernel.ran = ran;
    kernel.watches = watches;
    kernel.before_call = before_call;
    kernel.host_call = host_call;
    kernel.process_end = process_end;
    farm_kernel = &kernel;
    farm_debug_on_signal = on_signal;
    histories = plugin_reserve(MAX_THREADS * sizeof *histories);
}

void debug_hold(void)
{
    if (inner)
        pass_event(STOP_HOLD, (int)self->id, NULL);
}

void debug_stuck(void)
{
    while (inner)
        stop(STOP_HUNG, 0, NULL);
}
