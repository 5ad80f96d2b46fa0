/* The agent serves one session's runs from inside their sandbox, of which it is the first process.
 * It builds the guest's view of the files, starts each run, enforces its limits, and ends all of
 * its processes. Whatever goes wrong in the agent itself is fatal: the farm starts another. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "workers/agent/protocol.h"
#include "workers/stalls/snapshot_protocol.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct {
    LayerKind kind;
    const char *host;
    const char *guest;
} FileLayer;

/* For the steered runs that start alike. */
typedef struct {
    uint64_t key;              /* 0 if it is unused. */
    struct Snapshot *snapshot; /* NULL if none could be kept. */
    pid_t images[SNAPSHOT_PROCESSES];
} SnapshotSlot;

typedef struct {
    int listener;
    int connection; /* To the process that has stopped, or -1. */
} DebugRelay;

typedef struct {
    AgentSetup setup;
    const char *text[SETUP_TEXTS];
    FileLayer *layers;
    size_t layer_count;

    struct FileView *view;
    SnapshotSlot
        snapshots[32]; /* The latest first. Only a debugger uses more than the first few. */
    bool debugging;    /* Then all its runs are one run, with snapshots at many positions. */
    DebugRelay relay;
    char usual_tcp_buffers[2][64]; /* For reading and writing, while they are not in force. */
    int child_signals;             /* Readable when a child has ended. */
    int exec_listener;             /* Readable when a run tries a forbidden execve; otherwise -1. */
    int write_rules;               /* If not confined: the Landlock rules for runs, or -1. */
} Agent;

static inline bool agent_emulates(const Agent *agent)
{
    return *agent->text[SETUP_LAUNCHER] != '\0';
}

/* Whether PID is one of the agent's snapshots' images, and so not part of any run. */
static inline bool agent_owns(const Agent *agent, pid_t pid)
{
    for (size_t i = 0; i < COUNT(agent->snapshots); i++)
        for (size_t image = 0; image < SNAPSHOT_PROCESSES; image++)
            if (agent->snapshots[i].images[image] == pid)
                return true;
    return false;
}
