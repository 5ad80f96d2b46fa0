/* One way of executing a run: user-mode QEMU, a virtual machine, or the host itself. An engine only
 * executes, and hands back raw facts. Judging them and gathering evidence is the runner's job. */
#pragma once

#include "base/cancel.h"
#include "workers/engine/execution.h"
#include "workers/engine/translations.h"

/* What this host can do with a job's engine, architecture and emulator. */
typedef struct {
    bool stalls;
    bool warm;
} EngineFeatures;

typedef struct {
    /* Fails, saying what is missing, if this host cannot run JOB this way. */
    bool (*probe)(const Job *job, EngineFeatures *features, Cancel *cancel, GError **error);

    /* Jobs with the same key can share a session. */
    Hash (*session_key)(const Job *job);

    /* Sets up a session: the sandbox or virtual machine that successive runs share. SCRATCH is an
     * empty folder for it alone. Without TRANSLATIONS, its runs start cold. The arguments outlive
     * the session. */
    void *(*open)(const Job *job, const char *scratch, TranslationSet *translations, Cancel *cancel,
                  GError **error);

    /* A test that fails is an execution too. NULL means that the farm failed or the run was
     * cancelled; the session is then closed. */
    Execution *(*run)(void *session, const RunSpec *spec, Cancel *cancel, GError **error);

    /* Called after each execution has been freed, so that its files can go. False if the session
     * is of no further use. */
    bool (*tidy)(void *session);

    void (*close)(void *session);
} Engine;
