/* Only calls are decoded: a return is a block that starts where a call left off. So a longjmp or an
 * exception is noticed at the next return beneath it. A stack is put on the board only when
 * something refers to it. */
#include "workers/plugin/plugin.h"

#include <string.h>

enum {
    DEEPEST = 256,
    RETURN_FILTER = 1024,
    PROBE_CHUNK = 1 << 16,
};

/* A block, or the call at its end. */
typedef struct {
    Place place;      /* Of its last instruction. */
    uint64_t address; /* A block's start, or where a call returns to. */
    uint32_t length;  /* In instructions. */
} CodeProbe;

typedef struct {
    const CodeProbe *call;
    uint32_t logged; /* NO_CALL until it is needed. */
} StackFrame;

typedef struct {
    int32_t tid;
    LoggedThread *logged; /* May be NULL. */
    const CodeProbe *block;
    HoldWindow *window; /* The one that its next instruction ends, if any. */
    uint32_t opening_blocks;
    bool in_handler;
    uint32_t handler_depth;
    uint32_t depth;
    uint16_t returns[RETURN_FILTER]; /* How many frames return to an address with each hash. */
    StackFrame frames[DEEPEST];
} ThreadStack;

void *stacks_allocate_probe(size_t size)
{
    static char *next;
    static size_t left;

    if (left < size) {
        next = plugin_reserve(PROBE_CHUNK);
        left = PROBE_CHUNK;
    }
    left -= size;
    next += size;
    return next - size;
}

/* A thread keeps its record when it starts another program. */
static LoggedThread *log_thread(const BoardThread *thread)
{
    ConflictTables *log = &board->conflicts;

    for (uint32_t i = 0; i < LESSER(log->counts.threads, MAX_LOGGED_THREADS); i++)
        if (log->threads[i].tid == thread->tid)
            return &log->threads[i];
    if (log->counts.threads >= MAX_LOGGED_THREADS)
        return NULL;
    LoggedThread *logged = &log->threads[log->counts.threads++];
    *logged =
        (LoggedThread){.id = thread->id, .tid = thread->tid, .pid = threads_process(thread)->pid};
    memcpy(logged->name, thread->name, sizeof logged->name);
    return logged;
}

static ThreadStack *own_stack(void)
{
    static ThreadStack *stacks; /* By the index of the thread. */

    stacks = stacks ?: plugin_reserve(MAX_THREADS * sizeof *stacks);
    ThreadStack *stack = &stacks[self - board->threads];
    if (stack->tid != self->tid)
        *stack = (ThreadStack){.tid = self->tid, .logged = log_thread(self)};
    return stack;
}

static uint32_t log_call(Place place, uint32_t caller)
{
    ConflictTables *log = &board->conflicts;
    size_t at = random_mix(place + ((uint64_t)caller << 40) + caller) % COUNT_OF(log->call_slots);

    for (uint32_t call; (call = log->call_slots[at]); at = (at + 1) % COUNT_OF(log->call_slots)) {
        const LoggedCall *logged = &log->calls[(call - 1) % MAX_LOGGED_CALLS];
        if (logged->place == place && logged->caller == caller)
            return call;
    }
    if (log->counts.calls >= MAX_LOGGED_CALLS)
        return NO_CALL;
    log->calls[log->counts.calls] = (LoggedCall){place, caller, 0};
    return log->call_slots[at] = ++log->counts.calls;
}

static uint32_t innermost_call(ThreadStack *stack)
{
    uint32_t known = stack->depth;

    while (known > 0 && stack->frames[known - 1].logged == NO_CALL)
        known--;
    uint32_t call = known ? stack->frames[known - 1].logged : NO_CALL;
    for (; known < stack->depth; known++)
        call = stack->frames[known].logged = log_call(stack->frames[known].call->place, call);
    return call;
}

ThreadPoint stacks_here(Place place, uint64_t position)
{
    ThreadStack *stack = own_stack();
    return (ThreadPoint){place, position, innermost_call(stack), self->id | stack->in_handler};
}

static ThreadPoint outside_code(void)
{
    const CodeProbe *block = own_stack()->block;
    return stacks_here(block ? block->place : 0, board->status.summary.instructions);
}

void stacks_note_hold(const StallEvent *event)
{
    ConflictTables *log = &board->conflicts;

    if (!logs_conflicts || log->counts.windows >= MAX_WINDOWS)
        return;
    HoldWindow *window = own_stack()->window = &log->windows[log->counts.windows++];
    *window = (HoldWindow){outside_code(), .arrived = event->arrived};
    log->counts.phase_start = window->held.position + 1;
}

/* A handler that ends a hold runs within its window. */
static void end_window(ThreadStack *stack, uint64_t position)
{
    if (stack->window->held.thread != (self->id | stack->in_handler))
        return;
    board->conflicts.counts.phase_start = stack->window->end = position;
    stack->window = NULL;
}

void stacks_note_handler(void)
{
    if (!logs_conflicts || own_stack()->in_handler)
        return;
    own_stack()->in_handler = true;
    own_stack()->handler_depth = own_stack()->depth;
}

void stacks_before_call(const GuestCall *call)
{
    bool exits = call->kind == CALL_EXIT || call->kind == CALL_EXIT_GROUP;
    LoggedThread *logged = logs_conflicts && exits ? own_stack()->logged : NULL;

    if (!logged)
        return;
    logged->end = outside_code();
    logged->exit_status = call->kind == CALL_EXIT_GROUP ? (uint8_t)call->args[0] : 0;
}

ThreadPoint stacks_after_call(const GuestCall *call, int64_t result)
{
    ThreadStack *stack = own_stack();
    const BoardThread *child = call->kind == CALL_THREAD ? threads_find((int)result) : NULL;
    LoggedThread *logged_child = child ? log_thread(child) : NULL;

    if (logged_child)
        logged_child->born = board->status.summary.instructions;
    if (stack->window)
        end_window(stack, board->status.summary.instructions);
    if (stack->logged)
        memcpy(stack->logged->name, self->name, sizeof self->name);
    stack->in_handler &= call->kind != CALL_SIGRETURN;
    return outside_code();
}

static uint16_t *returns_to(ThreadStack *stack, uint64_t address)
{
    return &stack->returns[(address ^ address >> 10) % RETURN_FILTER];
}

static void unwind_to(ThreadStack *stack, uint64_t address)
{
    uint32_t depth = stack->depth;

    while (depth > 0 && stack->frames[depth - 1].call->address != address)
        depth--;
    if (depth == 0)
        return;
    while (stack->depth >= depth)
        --*returns_to(stack, stack->frames[--stack->depth].call->address);
    stack->in_handler &= stack->depth >= stack->handler_depth;
}

static void note_opening(ThreadStack *stack, Place place)
{
    LoggedThread *logged = stack->logged;

    stack->opening_blocks++;
    if (logged && logged->born && !stack->in_handler)
        logged->opening = log_call(place, logged->opening);
}

static void on_block(unsigned cpu, void *data)
{
    ThreadStack *stack = own_stack();
    const CodeProbe *block = stack->block = data;
    (void)cpu;

    if (stack->opening_blocks < OPENING_BLOCKS)
        note_opening(stack, block->place);
    if (*returns_to(stack, block->address))
        unwind_to(stack, block->address);
    if (stack->window)
        end_window(stack,
                   board->status.summary.instructions + farm_thread_progress() - block->length + 1);
}

static void forget_outer_half(ThreadStack *stack)
{
    for (int i = 0; i < DEEPEST / 2; i++)
        --*returns_to(stack, stack->frames[i].call->address);
    memmove(stack->frames, stack->frames + DEEPEST / 2, sizeof stack->frames / 2);
    stack->depth = DEEPEST / 2;
    stack->handler_depth -= LESSER(stack->handler_depth, DEEPEST / 2);
}

static void on_call(unsigned cpu, void *data)
{
    ThreadStack *stack = own_stack();
    const CodeProbe *call = data;
    (void)cpu;

    if (stack->depth == DEEPEST)
        forget_outer_half(stack);
    stack->frames[stack->depth++] = (StackFrame){call, NO_CALL};
    ++*returns_to(stack, call->address);
}

void stacks_instrument(const Block *block)
{
    const Insn *last = &block->insns[block->count - 1];
    bool calls = isa_is_call(block, last);
    CodeProbe *probes = stacks_allocate_probe((1 + calls) * sizeof *probes);

    probes[0] = (CodeProbe){last->place, block->insns[0].address, block->count};
    qemu_plugin_register_vcpu_tb_exec_cb(block->handle, on_block, QEMU_NO_REGS, probes);
    if (!calls)
        return;
    probes[1] = (CodeProbe){last->place, last->address + last->size, 1};
    qemu_plugin_register_vcpu_insn_exec_cb(last->handle, on_call, QEMU_NO_REGS, probes + 1);
}
