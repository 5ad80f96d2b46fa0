/* How the farm drives an exact run that is being debugged. workers/debug/timeline.h has the
 * overview.
 *
 * When the run stops, the process that has the turn connects to the agent and sends a DebugStop.
 * The agent passes on each DebugRequest and its reply. The connection is closed before the run goes
 * on, so that the guest never sees a descriptor of ours. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

/* A place in a run. It counts instructions, and also system calls, signals and holds, so that
 * exactly one thread is about to do exactly one thing at each. The first is 1. */
typedef uint64_t Position;

#define POSITION_NEVER UINT64_MAX

enum {
    DEBUG_MESSAGE_SIZE = 65536,
    MOST_BREAKPOINTS = 2048,
    MOST_WATCHPOINTS = 8,
    LARGEST_WATCHPOINT = 1024,
    MOST_HANDLERS = 8, /* Of a thread's nested signal handlers, the innermost that are known. */
};

typedef enum {
    WATCH_CHANGES, /* By an instruction or a system call, or by ceasing to be readable. */
    WATCH_WRITES,  /* The same, and stores of the value that was there. */
    WATCH_READS,
    WATCH_ACCESSES,
    /* Its range is of values. It is hit by a load of one, from writable memory off the stack,
     * and never stops the run. */
    WATCH_LOADED_VALUES,
} WatchKind;

typedef struct {
    uint64_t address;
    uint64_t size;
    uint32_t kind;  /* WatchKind */
    uint16_t width; /* For WATCH_LOADED_VALUES: of each value. A load may have several. */
    uint16_t bits;  /* And how many of each value's lowest are compared. */
} Watchpoint;

typedef enum {
    HIT_NONE,
    HIT_BREAKPOINT,
    HIT_WATCHPOINT,
} HitKind;

typedef struct {
    Position position; /* Just before it. */
    uint64_t address;  /* That was accessed, within the watchpoint. */
    uint32_t kind;     /* HitKind */
    int32_t tid;
    uint32_t watchpoint; /* An index. */
    uint32_t size;       /* Of the access; 0 for a system call's. */
} DebugHit;

typedef struct {
    uint64_t stack_start; /* These three are for WATCH_LOADED_VALUES. */
    uint64_t stack_end;
    DebugHit found;    /* Of its instruction's values, only those at lower addresses are hits. */
    uint64_t argument; /* Unless 0, a breakpoint is hit only by a call with this first argument. */
    int32_t tid;       /* Unless 0, only this thread hits them. */
    uint32_t watchpoint_count;
    uint32_t breakpoint_count;
    uint32_t unused;
    Watchpoint watchpoints[MOST_WATCHPOINTS];
    uint64_t breakpoints[MOST_BREAKPOINTS];
} Traps;

typedef enum {
    HITS_IGNORE,
    HITS_STOP,      /* At a breakpoint, and soon after a watchpoint. */
    HITS_KEEP_LAST, /* Without stopping. */
} HitPolicy;

typedef struct {
    uint32_t serial; /* Differs from the last orders'. */
    int32_t pid;     /* The process that is being debugged. */
    Position from;   /* Where its present program began. */
    Position goal;   /* It stops at its first position that is not before this. */
    /* The whole run ends after this many. If this is not 0, it also stops at each event. */
    uint64_t instructions;
    int32_t step;  /* A thread, which stops once it has executed an instruction; or 0. */
    uint32_t hits; /* HitPolicy */
    bool reports_files;
    Traps traps;
} DebugOrders;

typedef enum {
    STOP_PAUSED,  /* In any process, where a snapshot can be made. A run also starts so. */
    STOP_ARRIVED, /* At the goal, a hit or the end of a step. */
    STOP_HOLD,    /* This and the next two are events. */
    STOP_FATAL_SIGNAL,
    STOP_EXIT,
    STOP_HUNG, /* The run has hung, or has had all its instructions. */
    STOP_FILE, /* It has used one. */
    STOP_GONE, /* It has ended. Only the farm uses this. */
} StopReason;

/* Each implies those before it. */
typedef enum {
    FILE_LISTED = 1, /* In a folder that was opened. */
    FILE_SEEN,
    FILE_OPENED,
} FileUse;

typedef struct {
    Position position;
    Position previous; /* The process's last before this one. */
    Position from;     /* As in DebugOrders. */
    uint64_t instructions;
    uint64_t hash;
    uint64_t checkpoint_hash; /* The last of `checkpoints`. */
    uint64_t fault_address;
    DebugHit hit; /* Since the last request to go on. */
    uint32_t checkpoints;
    uint32_t reason; /* StopReason */
    int32_t pid;
    int32_t parent; /* A pid, or 0 for the first process and for orphans. */
    int32_t tid;
    int32_t signal;     /* That the thread is about to take, or 0. */
    int32_t gdb_signal; /* The same, as gdb numbers it. */
    int32_t detail;     /* A held thread's id in the plan, a FileUse, or a status as from wait(). */
    bool is_fault;      /* The signal is from an instruction, which used `fault_address`. */
} DebugStop;

typedef struct {
    Position last_step; /* Of its last instruction, leaving out handlers that have returned. */
    Position last;      /* Its process's last position. */
    Position from;      /* As in DebugOrders. */
    /* Where it took the signals that it is handling, the innermost first; 0 if one is no fault. */
    Position faults[MOST_HANDLERS];
    uint64_t pc; /* These four are known only in the process that has stopped. */
    uint64_t sp;
    uint64_t thread_pointer;
    uint64_t argument;
    int32_t pid;
    int32_t tid;
    uint32_t state; /* ThreadState */
    char name[20];
} DebugThread;

typedef enum {
    /* The reply to each of these is the next DebugStop. */
    REQUEST_GO,       /* With DebugOrders. */
    REQUEST_CONTINUE, /* With the same orders. */
    REQUEST_SNAPSHOT, /* Its address is the position. A try starts by stopping here again. */
    REQUEST_CORE,     /* Ends the process with a core. */
    /* The reply to each of these is a DebugRequest and its data. */
    REQUEST_THREADS,  /* DebugThread, of every process, skipping `address` of them. */
    REQUEST_REGISTER, /* Its address is the number, or -1 for the general ones. */
    REQUEST_READ,
    REQUEST_READ_AS_GUEST, /* Only what the guest may read. */
    REQUEST_WRITE,         /* With the bytes. */
    REQUEST_DESCRIPTION,   /* With a name. For this and the rest, the address is an offset. */
    REQUEST_AUXV,
    REQUEST_PROGRAM,
    REQUEST_MAPS, /* As in /proc. */
    REQUEST_FILE, /* The path that STOP_FILE is about. */
    REQUEST_SIGNAL_INFO,
} RequestKind;

typedef struct {
    uint32_t kind; /* RequestKind */
    int32_t tid;
    uint64_t address;
    uint64_t size; /* The most that the reply may have. */
} DebugRequest;

enum {
    DEBUG_DATA_SIZE = DEBUG_MESSAGE_SIZE - sizeof(DebugRequest)
};

/* The socket has no file, which a snapshot would take for the run's. */
static inline struct sockaddr_un debug_socket_address(uint64_t key)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "farm-debug-%016" PRIx64, key);
    return address;
}
