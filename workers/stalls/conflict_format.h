/* What a run with PLAN_CONFLICTS logs, so that its failure can be explained. Two accesses
 * *conflict* if different threads make them to one word, and one of them writes it. A *position* is
 * a count of all the run's instructions. */
#pragma once

#include "workers/stalls/format.h"

enum {
    MAX_LOGGED_CALLS = 1 << 20,
    MAX_CONFLICTS = 1 << 15,
    MAX_WINDOWS = 4096,
    MAX_LOGGED_THREADS = 4096,
    OPENING_BLOCKS = 160, /* Enough to get through the C library's start of a thread. */
    NO_CALL = 0,          /* A call is known by 1 + its index. */
    IN_HANDLER = 1,       /* Added to a thread's id: its signal handlers count as another thread. */
};

/* One frame of a call stack. Stacks share their outer frames. */
typedef struct {
    Place place;     /* Of the call instruction. */
    uint32_t caller; /* An earlier one; NO_CALL if it is the outermost that is known. */
    uint32_t unused;
} LoggedCall;

/* Where a thread was, and when. */
typedef struct {
    Place place;
    uint64_t position;
    uint32_t call;
    uint32_t thread;
} ThreadPoint;

enum {
    CONFLICT_EARLIER_WRITES = 1,
    CONFLICT_LATER_WRITES = 2,
    /* The earlier thread left the word as it had found it, as with a lock taken and released. */
    CONFLICT_RESTORED = 4,
    CONFLICT_IN_KERNEL = 8, /* Both are system calls, which may use the same file or process. */
};

typedef struct {
    ThreadPoint earlier;
    ThreadPoint later;
    uint64_t address;
    Place variable; /* Where the word is linked, if it may be in a module's data; otherwise 0. */
    uint32_t flags;
    uint32_t count; /* Of the conflicts between these two stacks that it stands for. */
} Conflict;

/* The stretch for which a hold kept a thread from running. */
typedef struct {
    ThreadPoint held; /* Its place is only somewhere in the right function. */
    uint64_t end;     /* 0 if the thread never ran again. */
    uint32_t arrived; /* As in the hold's StallEvent. */
    uint32_t unused;
} HoldWindow;

typedef struct {
    uint32_t id;
    int32_t tid;
    int32_t pid;
    uint32_t exit_status; /* Unless 0, it ended its whole process, with this. */
    uint64_t born;        /* 0 if that was before logging began, so its stacks lack outer frames. */
    ThreadPoint end;      /* Its position is 0 unless it exited. */
    char name[16];
    /* The first blocks that it ran, chained like calls: the first is the outermost. NO_CALL if it
     * was born before logging began. */
    uint32_t opening;
    uint32_t unused;
} LoggedThread;

/* The rest is the plugin's own. It is on the board because a run's processes have it in common. */

/* The latest accesses to one 32-bit word. The top of each position says which bytes they used. */
typedef struct {
    uint64_t key;
    ThreadPoint write;
    ThreadPoint reads[2]; /* The latest, and the latest of any other thread. */
    uint32_t value;
    uint32_t found; /* The value before the latest writer's unbroken series of writes. */
    bool found_is_known;
} WordHistory;

typedef struct {
    uint32_t calls;
    uint32_t conflicts;
    uint32_t windows;
    uint32_t threads;
    uint64_t phase_start; /* The position at which a window last began or ended. */
} ConflictCounts;

enum {
    SHARED_WORDS = 1 << 16
};

typedef struct {
    ConflictCounts counts;
    LoggedThread threads[MAX_LOGGED_THREADS];
    HoldWindow windows[MAX_WINDOWS];
    Conflict conflicts[MAX_CONFLICTS];
    LoggedCall calls[MAX_LOGGED_CALLS];
    uint32_t conflict_slots[2 * MAX_CONFLICTS]; /* These two are hash tables of 1 + an index. */
    uint32_t call_slots[2 * MAX_LOGGED_CALLS];
    WordHistory shared_words[SHARED_WORDS]; /* In memory that is mapped shared. */
    WordHistory kernel;
} ConflictTables;
