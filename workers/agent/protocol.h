/* What the farm and its agent say to each other, over one stream of bytes: the agent's standard
 * input. Each message is a Header, then a struct, then any strings, each ending in NUL. Every
 * field has the same size and place on all our architectures. Times are in microseconds. */
#pragma once

#include <stdint.h>

typedef enum {
    /* To the agent. Closing the stream ends it, and all that it started. */
    MESSAGE_SETUP, /* Setup; the strings of SetupText; a host path and a guest path per layer. */
    MESSAGE_RUN,   /* RunOrder; the command and the environment, each with an empty string after. */
    MESSAGE_DUMP,  /* The run has hung: take a core, and end it. An int32_t: whose, or 0 to choose.
                    */
    MESSAGE_TIDY,  /* Undo what the last run wrote. */
    /* To the farm. */
    MESSAGE_READY,   /* Ready */
    MESSAGE_FAILED,  /* Why; the agent then ends. */
    MESSAGE_OUTPUT,  /* Bytes. */
    MESSAGE_SAMPLE,  /* Sample, ten times a second. */
    MESSAGE_RUNNING, /* An int32_t: a thread of the hung process that was using the processor. */
    MESSAGE_WRITTEN, /* The path of a file that the run made or changed. */
    MESSAGE_PROCESS, /* A ProcessRecord, with its strings. */
    MESSAGE_ENDED,   /* Ended */
    /* Only in a run that is being debugged. */
    MESSAGE_DEBUG, /* Either way: a packet of workers/stalls/debug_protocol.h. */
    MESSAGE_KILL,  /* To the agent: end the run. */
} MessageType;

typedef struct {
    uint32_t type;
    uint32_t size; /* Of what follows. */
} MessageHeader;

enum {
    MESSAGE_LIMIT = 16 << 20,
    MOST_RUN_FILES = 250000,
    SAMPLE_INTERVAL = 100 * 1000,
};

/* Where a confined agent mounts the tmpfs for runs' writes, and the guest's root within that. No
 * folder that is bound into the guest contains this path, so no recursive bind exposes it. */
#define AGENT_STORAGE "/dev/pts"
#define AGENT_ROOT AGENT_STORAGE "/root"
/* The same, for files that are kept when the view is rebuilt. */
#define AGENT_LASTING "/proc/fs"
/* Those that runs share with the farm. */
#define AGENT_BOARD AGENT_LASTING "/board"
#define AGENT_BLOCK_REPORT AGENT_LASTING "/blocks"

typedef struct {
    int64_t memory;
    int64_t output;
    int64_t disk;
    int32_t processes;
    uint8_t confined;    /* In namespaces, under a root of its own. */
    uint8_t binfmt;      /* The kernel is to send every program through the launcher. */
    uint8_t hooks;       /* The emulator leaves notes, and dumps core on demand. */
    uint8_t forbid_exec; /* A program that the guest starts would not be emulated. */
    uint8_t no_cores;    /* The kernel's cores would go to the host's crash collector. */
    uint8_t unused[7];
} AgentSetup;

typedef enum {
    SETUP_IMAGE,
    SETUP_VIEW,   /* If not confined: the folder to copy the layers into. */
    SETUP_FOLDER, /* Where a run starts. This and the next two are paths as a run uses them. */
    SETUP_NOTES,
    SETUP_LAUNCHER, /* Empty to run programs natively. */
    SETUP_HOSTNAME, /* Empty to keep the host's. */
    SETUP_TEXTS,
} SetupText;

/* Layers are laid over the image in order. The kind is one character before the host path. */
typedef enum {
    LAYER_READ_ONLY = 'r',
    LAYER_WRITABLE =
        'w', /* Writes are private. With no host path, it covers what is already there. */
    LAYER_COPIED = 'c', /* Writable, but copied, for a folder where an overlay would not work. */
    LAYER_SHARED = 's', /* A file that runs share with the farm, and can write to. */
    LAYER_MARKED = 'm', /* A copy of a program, which binfmt_misc leaves alone. */
    LAYER_EMPTY = 'e',  /* A private folder. */
    LAYER_HIDDEN = 'h', /* An empty folder, added only if something is there to hide. */
} LayerKind;

typedef struct {
    int32_t pid;     /* The agent's, outside its namespaces. */
    uint8_t binfmt;  /* A private binfmt_misc can be had. */
    uint8_t overlay; /* No writable layer had to be copied. */
    uint8_t unused[2];
} AgentReady;

typedef struct {
    uint32_t words;     /* The number of strings in the command. */
    uint32_t variables; /* The number of strings in the environment. */
    uint64_t snapshot;  /* Runs with the same are alike up to their plans' start. 0 for none. */
    uint64_t debug_key; /* As in RunSpec. With one, `snapshot` is its `debug_from`. */
    uint8_t traced;     /* It is native, and starts in a wrapper: see tracer.h. */
    uint8_t exact;
    uint8_t unused[6];
} RunOrder;

typedef struct {
    int64_t elapsed;  /* Since the last sample. */
    int64_t progress; /* How long the same work would have taken on an idle host. */
    int64_t cpu;
    uint8_t stuck; /* No thread has run, and each is blocked with no timeout or timer to wake it. */
    uint8_t stopped; /* One of its processes is stopped. */
    uint8_t unused[6];
} ProgressSample;

typedef enum {
    KILL_NONE,
    KILL_DUMPED,
    KILL_MEMORY,
    KILL_OUTPUT,
    KILL_DISK,
    KILL_FILES,
    KILL_PROCESSES,
    KILL_EXEC,
} KillReason;

typedef struct {
    int64_t wall;
    int64_t cpu;
    int64_t peak_memory;
    int32_t status;          /* As from wait(). */
    int32_t pid;             /* Of the process that was dumped, or else the first. */
    uint8_t kill_reason;     /* KillReason: why the agent ended it. */
    uint8_t changed;         /* It changed files, which MESSAGE_TIDY can undo. */
    uint8_t needs_new_agent; /* It left System V objects, so the next run needs a new agent. */
    uint8_t resumed;         /* It started from a snapshot. */
    uint8_t unused[4];
} RunEnded;
