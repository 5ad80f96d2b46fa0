/* The records of plans and traces, which the plugin and the farm exchange. Both include this, so it
 * needs only libc. Numbers are little-endian, and no record has padding.
 *
 * Every way of steering is one mechanism. A thread that reaches an armed *point* is held there with
 * a priority. When all other threads are held, blocked or have run well past, the held thread with
 * the highest priority goes on. A plan chooses the points and how priorities are drawn.
 *
 * Nothing here is measured by the host's clock, except `learn_limit`. A *time* is microseconds of
 * the guest's clock. *Work* counts instructions, in units of about a microsecond of emulation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/random.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are copied as they stand");

/* An instruction: its module's identity above its address as linked. */
typedef uint64_t Place;

enum {
    MODULE_MOMENTS,   /* No code: the offset is a Moment. */
    MODULE_GENERATED, /* Code made at run time. It moves, so the offset is a hash of its shape. */
    MODULE_FIRST_FILE,
};

/* Points that every program has, and so need no learning. */
typedef enum {
    MOMENT_THREAD_START,
    MOMENT_SPAWNED, /* In the parent, after it has made a thread or a process. */
    MOMENT_THREAD_EXIT,
    MOMENT_PROCESS_EXIT,
    MOMENT_WAIT,  /* Before sleeping on a futex. */
    MOMENT_WOKEN, /* After sleeping on one. */
    MOMENT_WOKE_ANOTHER,
    MOMENT_SIGNAL, /* Before sending one. */
    MOMENT_SYSCALL,
    MOMENT_CLOCK, /* It reads the time, sleeps or sets a time limit. Only ever watched. */
    MOMENT_SLEEP, /* After it has slept or polled. */
    MOMENT_COUNT,
} Moment;

static inline Place place_make(uint32_t module, uint32_t offset)
{
    return (Place)module << 32 | offset;
}

static inline uint32_t place_module(Place place)
{
    return place >> 32;
}

static inline uint32_t place_offset(Place place)
{
    return (uint32_t)place;
}

static inline uint32_t stall_hash(const void *data, size_t size, uint64_t seed)
{
    const uint8_t *bytes = data;
    for (size_t i = 0; i < size; i++)
        seed = (seed ^ bytes[i]) * 0x100000001b3U;
    return (uint32_t)random_mix(seed);
}

enum {
    MODULE_HEAD = 4096
};

/* From a file's first bytes, which hold the id of its build, and its size. */
static inline uint32_t module_identity(const uint8_t head[MODULE_HEAD], uint64_t size)
{
    uint32_t hash = stall_hash(head, MODULE_HEAD, size);
    return hash < MODULE_FIRST_FILE ? MODULE_FIRST_FILE : hash;
}

enum {
    STALL_FORMAT = 0x32747366, /* Of traces and profiles. */
    INSTRUCTIONS_PER_WORK = 250,
    MAX_POINTS = 8192,
    MAX_STEPS = 2048,
    MAX_EVENTS = 16384,
    MAX_CHECKPOINTS = 512,
    MAX_MODULES = 512,
    MAX_SITES = 1 << 20,
    MAX_TOUCHES = 1 << 20,
    MAX_TRIED = 1 << 18,
    MAX_PATH = 508,
    MAX_CANDIDATES = 1 << 16,
    LONGEST_STALL = 600 * 1000 * 1000,
    ANY_THREAD = 0,
    FIRST_THREAD = 2,
    NO_STEP = -1,
};

typedef enum {
    ROLE_WATCH,  /* Logged, but not held. */
    ROLE_LEAD,   /* Held at each thread's visits `from`, `from + period`, ..., `count` times. */
    ROLE_FOLLOW, /* Held at one visit in `period`, `count` times for each hold of a leader. */
    /* Held at one visit in `period`, `count` times, while fewer than `from` threads are held. */
    ROLE_SPARSE,
    ROLE_COUNT,
} PointRole;

enum {
    REACH_VARIES = 254, /* Each visit draws a short one of its own. */
    REACH_FAR = 255,
};

typedef struct {
    Place place;
    uint8_t role;
    /* Unless 0, a hold here delays the instruction's access, and lets up to this many of the
     * thread's later accesses overtake it (workers/plugin/ordering/window.c). */
    uint8_t reach;
    uint16_t after; /* Unless 0, it stands for the moment after the instruction this far back. */
    uint32_t from;
    uint32_t period;
    uint32_t count;
} PlanPoint;

/* One hold, spelled out. Steps go on in the order in which they are listed. */
typedef struct {
    uint32_t point;
    uint32_t thread; /* Or ANY_THREAD. */
    uint32_t visit;  /* That thread's, from 0. */
    int32_t cue;     /* Unless NO_STEP: the first visit after that step is reached, instead. */
    uint32_t next;   /* Unless ANY_THREAD, it gets the turn at once, and for the whole share. */
    uint32_t share;  /* Unless 0, the hold ends when the other threads have done this much work. */
    /* Unless 0, it holds whichever thread is to run this instruction of the run, at any visit. Such
     * steps are the plan's first, in rising order. */
    uint64_t at;
} PlanStep;

typedef enum {
    ORDER_BY_VISIT,   /* Each hold draws a priority, unless it keeps its thread's last. */
    ORDER_BY_POINT,   /* Threads at one point are equals, so a crowd of them acts as one. */
    ORDER_BY_ARRIVAL, /* First in, first out. */
    /* Visits that come close together are a burst. Threads take turns by bursts, but each burst is
     * broken once, to let a whole burst of every other thread in. */
    ORDER_BY_BURST,
    ORDER_COUNT,
} HoldOrder;

enum {
    PLAN_LEARN = 1,      /* Find the instructions at which threads share memory. */
    PLAN_MARKED = 4,     /* Learn only in the modules that have a point at offset 0. */
    PLAN_SURVEY = 16,    /* Find the accesses that are worth delaying. */
    PLAN_IN_ORDER = 32,  /* Points with a `reach` hold as they would, but nothing is reordered. */
    PLAN_CONFLICTS = 64, /* Log what explains a failure: see conflict_format.h. */
    PLAN_CONFLICTS_AFTER_HOLD = 128, /* Leave out the conflicts that are over before any hold. */
    /* Search by branches (workers/plugin/scout/scout.c). If the plan has points, then only near the
     * `count` bytes of code that start at each. */
    PLAN_SCOUT = 8,
    PLAN_AIMED_CALLS = 256, /* That goes for the system calls in which threads are held, too. */
};

typedef struct {
    uint64_t flags;
    uint64_t seed;
    uint32_t order;
    uint32_t stickiness;  /* In 256: how often a thread keeps its priority. */
    uint32_t burst_gap;   /* The work between visits that ends a burst. */
    uint32_t burst_reach; /* A burst is broken within this many visits. */
    uint32_t run_ahead;   /* The work after which another thread has run well past. */
    uint32_t linger;      /* The time by which sleepers and timers may overtake each hold. */
    uint32_t budget;      /* The work that other threads may do during all holds. */
    uint32_t wall_limit;  /* The time that all holds may take. */
    /* Learning or scouting stops when it has had this much of the host's processor time. */
    uint64_t learn_limit;
    uint32_t points; /* By rising place. */
    uint32_t steps;
    /* The plan takes effect, and visits are counted, once the run has executed this many
     * instructions. Until then the run depends only on its job, its own seed, `date` and `poison`.
     */
    uint64_t start;
    /* About the guest's wall clock at first, in seconds since 1970; 0 for a default. Its random
     * bytes and addresses vary with this, as they do with the run's seed. */
    uint32_t date;
    uint32_t disorder; /* In 256: how often a system call ends a turn, and turns go out of order. */
    uint32_t poison;   /* Unless 0, allocators overwrite freed memory, from the run's very start. */
    uint32_t tried;    /* Keys of the branches that earlier scouts have made. */
    /* With PLAN_CONFLICTS: the instruction at which logging starts, and that of the last hold. */
    uint64_t conflicts_from;
    uint64_t conflicts_until;
    /* The rest are a scout's. Its branches get some of the host's processor time for what the run
     * itself takes, and `scout_time` more, spread over the `length` in instructions if that is
     * known.
     */
    uint64_t scout_time;
    uint64_t length;
    uint64_t round; /* Each tries every first switch once more, at another of its visits. */
} PlanHeader;

typedef enum {
    EVENT_PASSED,   /* Only watched. */
    EVENT_HELD,     /* And still so when the run ended. */
    EVENT_RELEASED, /* Its turn came. */
    EVENT_SIGNALLED,
    EVENT_KIND_COUNT,
} EventKind;

typedef enum {
    DELAY_NONE,
    DELAY_STORE,
    DELAY_LOAD,
} DelayKind;

/* What came of a hold at a point with a `reach`. In generated code these places have no offset. */
typedef struct __attribute__((packed, aligned(4))) {
    Place overtaker; /* The last. */
    /* Another thread's access: the first that missed the delayed store, or the store that the
     * overtaking load missed. 0 if none is known. */
    Place witness;
    uint32_t witness_thread;
    uint16_t overtakers;
    uint8_t overtaker_stores;
    uint8_t kind; /* A DelayKind. */
} Reordering;

/* A thread's visit to a point. */
typedef struct {
    uint32_t point;
    uint32_t thread; /* From its line of descent, so the same in every run. */
    uint32_t visit;
    uint32_t arrived; /* These two are ticks of one counter, from 1. */
    uint32_t left;
    uint32_t time; /* For which it was held. */
    uint32_t gap;  /* The work that its thread has done since its last event. */
    int32_t step;  /* Or NO_STEP. */
    uint16_t kind;
    uint8_t followed;  /* It was held only because another thread was. */
    uint8_t overtaken; /* During its hold the clock jumped, or a timer or a timeout expired. */
    uint64_t position; /* The run's instructions at the start of its hold. */
    Reordering reordering;
} StallEvent;

typedef struct {
    uint32_t identity;
    char path[MAX_PATH]; /* The guest's. */
} StallModule;

enum {
    SITE_CALL = 1,    /* Stands for what its callee does, such as taking a lock. */
    SITE_WRITES = 2,  /* Or its callee does. */
    SITE_HANDLER = 4, /* Ran in a signal handler. */
    SITE_WRAPPER = 8, /* A call that adds nothing: only it reaches the site within. */
    SITE_SPAWNS = 16, /* A call that starts or joins a thread, which moments stand for as well. */
    SITE_HELPER = 32, /* An atomic operation that the compiler made a function of. */
    SITE_RACY = 64,   /* It met another thread, and they held no lock in common. */
};

/* An instruction that ran while the program had more than one thread of control. */
typedef struct {
    Place place;
    uint32_t count;
    uint32_t print; /* Of its bytes and the next instruction's: it outlasts a rebuild. */
    uint32_t inner; /* For a call: the index of a site within it. */
    uint16_t touches;
    uint8_t size;
    uint8_t flags;
} StallSite;

/* A site used a word that another thread used too, and one of them wrote it. */
typedef struct {
    uint32_t object;
    uint32_t site;
} StallTouch;

/* How likely it is that a barrier is missing after an access. */
typedef enum {
    GRADE_SHARED, /* It and the next use words that threads share, with no barrier between. */
    GRADE_FLAG,   /* And threads signal to each other by one of those words. */
    GRADE_RACE,   /* And another thread used both, in the opposite order, with no lock between. */
    GRADE_COUNT,
} DelayGrade;

/* An access that a survey found worth delaying. */
typedef struct {
    Place place;
    Place partner;   /* The first of the other thread's two accesses; 0 if it is not known. */
    uint32_t visits; /* By all threads. */
    uint16_t kind;   /* A DelayKind. */
    uint16_t grade;
} DelayCandidate;

/* The running hash, which covers every switch and system call, as it stood at one of them. They are
 * taken at the same counts of instructions in every run, ever further apart. */
typedef struct {
    uint64_t instructions;
    uint64_t hash;
    uint64_t tick; /* Of the events. */
} RunCheckpoint;

typedef struct {
    uint64_t hash; /* Runs with equal hashes did the same. */
    uint64_t instructions;
    /* The instructions before the test's second thread, child or handler. */
    uint64_t concurrent_at;
    uint64_t resumed_at;    /* The instructions that a snapshot saved it, which are among those. */
    uint64_t learned_until; /* Where learning ran out of time; otherwise 0. */
    /* Of the sleeps and timed waits that ran their whole time: how many, and the sum of the base-2
     * logarithms of their nanoseconds. */
    uint64_t sleeps;
    uint64_t sleep_bits;
    int64_t clock;        /* The guest's, in nanoseconds from the start. */
    uint64_t preemptions; /* How often a busy thread's slice ended, and another thread ran. */
    char inexact[160];    /* Why replays may differ; empty if they cannot. */
} TraceSummary;
