/* The board: a file that the farm and every emulator process of a steered run map. It holds the
 * plan, the trace, and all the state that the run's processes have in common. Only the process that
 * has the turn writes to it, so it has no locks. Times are nanoseconds of the guest's clock. */
#pragma once

#include <stdatomic.h>

#include "workers/stalls/conflict_format.h"
#include "workers/stalls/debug_protocol.h"
#include "workers/stalls/scout_format.h"

enum {
    MAX_THREADS = 16384, /* This and the next three count those that exist at once. */
    MAX_PROCESSES = MAX_THREADS,
    MAX_SIGNALS = 4096,
    MAX_TIMERS = 1024,
    MAX_INODES = 1 << 17,
    INODE_SLOTS = 2 * MAX_INODES,
    MAX_IPC_OBJECTS = 1 << 20, /* In all of a run. */
    NOBODY = -1,               /* In place of an index of a thread or a process. */
    JOIN_SNAPSHOT = -2,        /* In place of the thread that is to run. */
};

#define NEVER INT64_MAX

/* From the farm. */
typedef struct {
    uint64_t seed;
    int64_t timeout;      /* For the time in which every thread sleeps. */
    int64_t most_threads; /* In all its processes. */
    bool unconfined;      /* It sees the host's own paths. */
    uint64_t debug_key;   /* As in RunSpec. */
} BoardOrder;

typedef enum {
    THREAD_FREE,
    THREAD_READY, /* Or running. */
    THREAD_WAITING,
    THREAD_HELD,
} ThreadState;

typedef enum {
    WAIT_NONE, /* What it waited for has happened. */
    WAIT_TIME, /* Only its deadline or a signal ends it. */
    WAIT_FUTEX,
    WAIT_IO, /* It tries its call again whenever another thread may have made a difference. */
    WAIT_CHILD,
} WaitKind;

typedef struct {
    uint64_t space; /* A process, or a file that is mapped shared. */
    uint64_t offset;
} FutexKey;

typedef struct {
    ThreadState state;
    int32_t process;
    int32_t tid;
    uint64_t ticket; /* Its place in the queue for a turn, or for its futex. */
    int64_t instructions;
    int64_t cpu_time;
    uint32_t turns;
    int64_t long_turn; /* The least length of its next turn. */
    uint32_t slice;    /* The length of its turns while it spins; otherwise 0. */

    WaitKind wait;
    bool retries_io; /* Even once it has been woken, which may be in vain. */
    uint32_t futex_bits;
    FutexKey futex;
    int64_t deadline;
    uint64_t blocked; /* The signals that would not wake it. Out of date while it runs. */
    uint64_t awaited; /* Those that it takes itself, in sigwait(). */

    uint32_t id; /* As plans know it. Even, and never 0. */
    uint32_t parent;
    uint32_t birth;
    uint32_t children;
    uint64_t exit_word; /* The address that is cleared as it ends, and that a joiner reads. */
    char name[16];
    uint8_t nice;
    uint8_t policy;
    uint8_t only_cpu;        /* 1 + the one processor that it is pinned to; otherwise 0. */
    uint32_t call_footprint; /* The CallFootprint of the system call that it is in. */
    int64_t call_began;

    uint64_t share_ends; /* This and the next three are its hold's. 0 if its step has no share. */
    uint32_t event;
    uint32_t priority;
    bool leading;
    uint8_t strikes; /* Rounds in which it ran past the plan's run_ahead: it may never block. */
    uint32_t round;  /* That the next two count in. */
    uint32_t round_yields;
    int64_t round_instructions;
} BoardThread;

typedef enum {
    PROCESS_FREE,
    PROCESS_ALIVE,
    PROCESS_STOPPED,
    PROCESS_KILLED, /* It dies at its next turn. */
    PROCESS_ZOMBIE,
} ProcessState;

typedef struct {
    uint64_t soft;
    uint64_t hard;
} BoardLimit;

typedef struct {
    ProcessState state;
    int32_t host_pid;
    int32_t pid;
    int32_t group;
    int32_t session;
    int32_t parent; /* An index. */
    int32_t status; /* As from wait(). */
    bool has_news;  /* Its parent has yet to collect that status. */
    bool executing; /* It is between two programs. */
    bool adopted;   /* It came from a snapshot, so for the host it is not its parent's child. */
    bool disowns_children; /* They leave no zombies. */
    uint64_t ignored;      /* Signals that do nothing to it. */
    uint64_t handled;
    int64_t cpu_time;
    int64_t children_cpu_time;
    BoardLimit limits[16];   /* By resource. */
    Position first_position; /* Of its present program. Only a debugged run counts these. */
    Position last_position;
} BoardProcess;

typedef struct {
    int32_t process;
    int32_t tid; /* The thread that is to take it. */
    bool shared; /* Any other may, if that one cannot. */
    int32_t number;
    int32_t code;
    int32_t sender; /* These three are the first fields of a siginfo_t's union. */
    uint32_t user;
    uint64_t value;
} BoardSignal;

typedef enum {
    TIMER_FREE,
    TIMER_INTERVAL, /* Its id is setitimer()'s first argument. */
    TIMER_POSIX,
    TIMER_DESCRIPTOR, /* Its id is the descriptor. */
} TimerKind;

typedef struct {
    TimerKind kind;
    int32_t id;
    int32_t clock;
    bool counts_cpu;
    int64_t due; /* By its process's processor time, if it counts that. */
    int64_t deadline;
    int64_t interval;
    uint64_t expirations; /* That the guest has not been told of. */
    BoardSignal signal;   /* Its number is 0 if it sends none. */
} BoardTimer;

/* A file that the run has looked at. */
typedef struct {
    uint64_t host_device;
    uint64_t host_inode;
    int64_t modified;
    int64_t accessed;
    bool has_times;
    bool changed; /* The run has made it, or written to it. */
} BoardInode;

typedef enum {
    IPC_SEGMENT,
    IPC_SEMAPHORES,
    IPC_QUEUE,
} IpcKind;

/* A System V object. The guest's id for it is its index. */
typedef struct {
    IpcKind kind;
    int32_t host_id;
} BoardIpcObject;

typedef enum {
    VERDICT_NONE,
    VERDICT_DEADLOCK,
    VERDICT_TIMEOUT,
    VERDICT_TOO_MANY_THREADS,
} BoardVerdict;

typedef struct {
    TraceSummary summary;
    BoardVerdict verdict; /* With one, the run waits for the farm to end it. */
    char fault[128];      /* Why the plugin could not do its job. */

    _Atomic int32_t turn; /* A futex: the process that runs. */
    int32_t running;      /* Its thread, or NOBODY if it is to choose. */
    int32_t dying;        /* A host pid, which must be gone before anything else runs. */
    uint32_t live;        /* These three count threads. */
    uint32_t ready;
    uint32_t io_waiters;
    uint64_t tickets;
    int64_t soonest; /* No deadline is earlier. */
    int64_t slept;
    uint64_t dice;
    uint64_t entropy;
    int32_t last_pid;
    uint32_t ports;
    bool started;     /* The run has reached the plan's start. */
    bool no_snapshot; /* It has something that a snapshot cannot hold. */
    bool uses_epoll;
    bool uses_proc_folder;  /* So a relative path may lead into /proc. */
    int32_t snapshot_maker; /* A process. */
    uint64_t output_inode;  /* Of the pipe to the farm. */
    Position position;      /* Of a debugged run. */
    uint32_t births;
    bool concurrent; /* A process of the test has started a thread or a child. */
    bool outside;    /* The host may make a descriptor ready by itself. */

    uint32_t tick;
    uint32_t held;
    uint32_t leaders;
    uint32_t epoch; /* Counts the holds of leaders. */
    uint32_t releases;
    uint32_t breaks;        /* Threads that are held within a burst. */
    uint32_t counted_steps; /* Those with an `at` that have been reached. */
    uint64_t share_ends;    /* The earliest of any thread, as a count of instructions; or 0. */
    uint32_t round;
    uint32_t weary_rounds; /* Those that reached run_ahead. */
    int64_t round_instructions;
    int64_t round_time; /* Of its `linger`. */
    int64_t creep;
    int64_t held_instructions; /* Of the budget. */
    int64_t held_time;
    int64_t learned; /* Microseconds of the host's processor time. */

    uint32_t threads; /* From here on, how far each table has been used. */
    uint32_t processes;
    uint32_t signals;
    uint32_t timers;
    uint32_t inodes;
    uint32_t ipc_objects;
    uint32_t checkpoints;
    uint32_t modules; /* These may run past their tables' ends. */
    uint32_t events;
    uint32_t candidates;
    uint32_t sites;
    uint32_t touches;
} BoardStatus;

/* Of a debugged run. It is no part of the run's state, so snapshots leave it out. */
typedef struct {
    DebugOrders orders;
    DebugHit hit;
    int64_t pause_at; /* By the host's clock. */
} BoardDebug;

/* Mostly holes: a run touches only the start of each table. */
typedef struct {
    BoardStatus status;
    BoardOrder order;
    PlanHeader plan;
    ScoutReport scout;
    uint8_t reached[MAX_STEPS];
    RunCheckpoint checkpoints[MAX_CHECKPOINTS];
    BoardThread threads[MAX_THREADS];
    BoardProcess processes[MAX_PROCESSES];
    BoardSignal signals[MAX_SIGNALS];
    BoardTimer timers[MAX_TIMERS];
    BoardInode inodes[MAX_INODES];
    uint32_t inode_slots[INODE_SLOTS]; /* A hash table of 1 + their indexes. */
    BoardIpcObject ipc_objects[MAX_IPC_OBJECTS];
    PlanPoint points[MAX_POINTS];
    PlanStep steps[MAX_STEPS];
    StallModule modules[MAX_MODULES];
    StallEvent events[MAX_EVENTS];
    DelayCandidate candidates[MAX_CANDIDATES];
    StallSite sites[MAX_SITES];
    StallTouch touches[MAX_TOUCHES];
    ConflictTables conflicts;
    uint32_t tried[2 * MAX_TRIED]; /* The plan's, and then the scout's. */
    BoardDebug debug;
} Board;
