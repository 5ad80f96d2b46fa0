/* The plugin that makes steered runs; scheduler.c has the overview. It runs inside each emulator
 * process of a run, on the one host thread that all of that process's guest threads share. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "workers/plugin/call_stack.h"
#include "workers/plugin/kernel.h"
#include "workers/plugin/qemu.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

#define MICROSECOND INT64_C(1000) /* In the nanoseconds of the guest's clock. */
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define each_thread(thread)                                                                        \
    for (BoardThread *thread = board->threads; thread < board->threads + board->status.threads;    \
         thread++)                                                                                 \
        if (thread->state != THREAD_FREE)
// NOLINTEND(bugprone-macro-parentheses)

typedef enum {
    GUEST_ARM,
    GUEST_I386,
    GUEST_X86_64,
    GUEST_AARCH64,
    GUEST_COUNT,
} Guest;

typedef struct {
    uint64_t address;
    Place place;
    QemuInsn *handle;
    uint8_t size;
    uint8_t bytes[15];
} Insn;

/* A block that is being translated. */
typedef struct Block {
    QemuBlock *handle;
    size_t count;
    bool thumb;      /* Certainly; otherwise 32-bit ARM code could be either. */
    bool in_runtime; /* See module_is_runtime(). */
    Insn insns[512];
} Block;

/* What only a thread's own process keeps of it. */
typedef struct {
    GuestCpu *cpu;
    struct Visitor *visitor; /* points.c's, once it has visited one. */
    CallStack calls;
    void *stack;
    char *stack_in_use; /* From here up, while another thread runs. */
    ucontext_t context;
} LocalThread;

/* plugin.c */

extern Board *board;
extern Guest guest;
extern bool steered;    /* The process is of the job's architecture, and not a host's wrapper. */
extern bool concurrent; /* Until then there is nothing to learn or to order. */
extern bool armed;      /* The plan has taken effect in this process. */

void plugin_arm(void);
void plugin_become_concurrent(void);
_Noreturn void plugin_fail(const char *what);
/* Records why replays may differ, unless there is a reason already. */
void plugin_inexact(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Zeroed, for free(). */
void *plugin_allocate(size_t size);
/* Zeroed, and costing only the pages that are touched. */
void *plugin_reserve(size_t size);
/* The same for a hash table that is used all over, and so is quicker in huge pages. */
void *plugin_reserve_table(size_t size);
/* Microseconds of the host's processor time. Nothing that the guest sees may depend on it. */
int64_t plugin_host_time(void);
/* From the run's seed and date: what its random bytes, addresses and first clock reading vary with.
 */
uint64_t plugin_salt(void);
void plugin_random(void *into, size_t size);

static inline int64_t clock_now(void)
{
    return board->status.summary.clock;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define each_process(other)                                                                        \
    for (BoardProcess *other = board->processes;                                                   \
         other < board->processes + board->status.processes; other++)                              \
        if (other->state != PROCESS_FREE)
// NOLINTEND(bugprone-macro-parentheses)

static inline int32_t processes_index(const BoardProcess *which)
{
    return (int32_t)(which - board->processes);
}

/* scheduler.c */

int64_t scheduler_resume(void);
void scheduler_ran(int64_t instructions, bool paused);
/* Moves the clock on for work that the current thread has done. */
void scheduler_charge(int64_t instructions);
/* From translated code: how far the clock has moved since the thread was resumed. */
int64_t scheduler_time_running(void);
/* Runs other threads until it is this one's turn again. */
void scheduler_switch(void);
/* For a thread that gets its first turn. */
void scheduler_start_turn(void);
/* The current thread has nothing to do, so its turn ends. */
void scheduler_yield(void);
void scheduler_maybe_end_turn(void);
/* Waits until another thread calls threads_wake(), and gives 0. Otherwise it gives -ETIMEDOUT, or
 * with a signal delivered, -EINTR or CALL_RESTARTS. BLOCKED is the signal mask meanwhile. */
long scheduler_wait_masked(WaitKind kind, int64_t deadline, uint64_t blocked);
long scheduler_wait(WaitKind kind, int64_t deadline);
/* Ends the run: nothing more is executed. */
_Noreturn void scheduler_conclude(BoardVerdict verdict);
void scheduler_hash(uint64_t value);

/* The current thread's turn. */
typedef struct {
    int64_t left; /* Counted only while another thread wants to run. */
    uint32_t pauses;
    bool made_call;
    bool probing;
    bool gave_way;
    uint64_t registers; /* As the probe for spinning began. */
} Turn;

extern Turn current_turn;

/* contexts.c */

extern BoardThread *self; /* NULL once the current thread has ended. */
extern BoardProcess *process;
extern LocalThread *local;

/* The code that calls it becomes THREAD. */
void contexts_adopt(BoardThread *thread, GuestCpu *cpu);
void contexts_create(const BoardThread *thread, GuestCpu *cpu);
/* THREAD is one of this process's. */
LocalThread *contexts_local(const BoardThread *thread);
/* The bytes from its `stack_in_use` up. */
size_t contexts_stack_used(const LocalThread *thread);
/* Only changes stacks. FROM is the thread whose stack this is. */
void contexts_swap(LocalThread *from, const ucontext_t *to);
/* Gives true when the current thread has been chosen again, and false if the caller is to choose.
 */
bool contexts_switch(BoardThread *next);
/* The same, for a process that has not got the turn. */
bool contexts_await_turn(void);
/* Only waits: it makes no switch. */
void contexts_wait_for_turn(void);
void contexts_pass_turn(const BoardProcess *to, int thread);

/* threads.c */

/* A ready thread in OWNER, started by the current one, if any. */
BoardThread *threads_add(const BoardProcess *owner, int tid);
int threads_new_id(void);
BoardThread *threads_find(int tid);
void threads_set_state(BoardThread *thread, ThreadState state);
/* What it waited for has happened. */
void threads_wake(BoardThread *thread);
/* It is to look at its signals and its deadline. */
void threads_rouse(BoardThread *thread);
/* A descriptor may have become ready. */
void threads_wake_io(void);
void threads_remove(BoardThread *thread);
int threads_start(GuestCpu *cpu, uint64_t exit_word);
void threads_end(void);

static inline BoardProcess *threads_process(const BoardThread *thread)
{
    return &board->processes[thread->process];
}

/* holds.c */

/* Holds this thread until its turn. */
void holds_hold(uint32_t priority, bool leading, StallEvent *event);
bool holds_are_allowed(void);
/* Ends a hold early, for a signal. */
void holds_interrupt(BoardThread *thread);
/* Ends a hold early, and makes its thread the next to run. */
void holds_release(BoardThread *thread);
/* The thread is gone, so its hold never ends. */
void holds_drop(BoardThread *thread);
/* These are for while some thread is held. */
/* The instructions that THREAD may yet run in this round. */
int64_t holds_allowance(BoardThread *thread);
/* How much of the TIME that some work takes may pass on the clock. */
int64_t holds_time_passing(int64_t time);
/* The same, and counts the work. */
int64_t holds_charge(int64_t instructions, int64_t time);
void holds_count_yields(uint32_t count);
/* How far the clock may yet move at full speed in this round. */
int64_t holds_time_left(void);
void holds_mark_overtaken(void);
/* No other thread can run. Lets time pass and gives NULL, or gives the thread that it released. */
BoardThread *holds_end_round(void);

/* isa.c */

bool isa_is_call(const Block *block, const Insn *insn);
/* False only if it surely touches nothing but its frame's saved registers, or the GOT. */
bool isa_may_share(const Insn *insn);
/* An exclusive access, or one that reads and writes at once. */
bool isa_is_atomic(const Block *block, const Insn *insn);
bool isa_is_helper(const Block *block);

/* The numbers of the registers with which an instruction copies or fills a block of memory. */
typedef struct {
    uint8_t destination, source, size;
    bool copies;
} BlockMove;

bool isa_starts_block_move(const Insn *insn, BlockMove *move);
uint32_t isa_print(const Block *block, size_t index);
/* Of an instruction and its neighbours: the same wherever a JIT puts them, and their data. */
uint32_t isa_shape(const Block *block, size_t index);

/* modules.c */

/* Sets the place of each instruction. */
void modules_place(Block *block);
/* In generated code, only its module is right. */
Place modules_place_of(uint64_t address);
/* ADDRESS as a place in the nearest module that is loaded below it; 0 if there is none. */
Place modules_place_of_data(uint64_t address);
void modules_forget(uint64_t address, uint64_t size);
/* Has QEMU translate anew the code that it has seen and that has points, or is marked. */
void modules_forget_watched_code(void);
/* Whether the plan learns in only some modules, and this is one. */
bool modules_is_marked(uint32_t identity);
/* Puts the modules that this process knows on a board that has come from a snapshot. */
void modules_announce_again(void);

/* mappings.c */

/* A line of the host's /proc/self/maps. */
typedef struct {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    int protection;
    bool shared;
    char path[PATH_MAX];
} HostMapping;

/* Calls VISIT for each until it gives true, and gives true if it did. */
bool mappings_each(bool (*visit)(const HostMapping *mapping, void *data), void *data);
bool mappings_find(uintptr_t address, HostMapping *found);

/* points.c */

/* Whether code from FIRST to LAST may have a point. */
bool points_any(Place first, Place last);
/* The index of the first point that is not before PLACE. */
uint32_t points_lower_bound(Place place);
void points_instrument(const Block *block);
void points_moment(Moment moment);
/* Makes the hold for which the current thread has left its code, if any. */
void points_hold_if_stopped(void);
/* The count of the run's instructions at which a step is next due; NEVER if there is none. */
int64_t points_next_count(void);
/* Makes that step's hold, if it is due. */
bool points_hold_if_counted(void);
bool points_steps_await(uint32_t thread);

/* lineage.c */

void lineage_join(uint32_t thread);
/* Whether what THREAD did, after BIRTHS threads had been started, must come before this thread. */
bool lineage_orders(uint32_t thread, uint32_t births);

/* learn.c */

void learn_start(void);
void learn_instrument(const Block *block);
void learn_syscall(uint32_t kind);
/* This thread is starting or joining another. */
void learn_spawn(void);
void learn_handler(uint64_t address);
void learn_handler_returned(void);

/* conflicts.c: the log from which a failure is explained. It never changes what a run does. */

extern bool logs_conflicts; /* At present, in this process. */

/* Starts or stops logging, as the plan says. Gives the instructions that may run before it must be
 * called again. */
int64_t conflicts_update(void);
void conflicts_instrument(const Block *block);
void conflicts_after_call(const GuestCall *call, int64_t result);

/* stacks.c: follows each thread's calls, signal handlers and holds. */

void stacks_instrument(const Block *block);
/* The current thread, at PLACE. */
ThreadPoint stacks_here(Place place, uint64_t position);
/* The same after a system call. */
ThreadPoint stacks_after_call(const GuestCall *call, int64_t result);
void stacks_before_call(const GuestCall *call);
void stacks_note_hold(const StallEvent *event);
void stacks_note_handler(void);

/* For a record that translated code points to, and that is therefore never freed. */
void *stacks_allocate_probe(size_t size);

/* debug/. Each does nothing in a run that is not being debugged. */

/* As a process starts: puts the debugger between QEMU and the rest of the plugin. */
void debug_start(void);
/* After all other instrumentation, so that a thread is held before it hits a breakpoint. */
void debug_instrument(const Block *block);
/* The current thread is about to be held. */
void debug_hold(void);
/* Nothing more will be executed. */
void debug_stuck(void);

/* syscalls.c */

void syscalls_before(const GuestCall *call);
void syscalls_after(const GuestCall *call, int64_t result);
