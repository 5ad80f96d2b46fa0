/* What this host lets the sandbox do. */
#pragma once

#include "images/arch.h"

typedef enum {
    CORES_IN_FOLDER, /* The kernel writes a core in the process's own folder. */
    CORES_AT_PATH,   /* It writes cores in `core_folder`, which a sandbox can provide. */
    CORES_ELSEWHERE, /* It pipes cores to a program, or the folder's name cannot be predicted. */
} CorePlace;

typedef struct {
    /* Why a run cannot have namespaces of its own; NULL if it can. Without them, it sees the host's
     * files and network. */
    const char *no_namespaces;
    /* A private binfmt_misc (Linux 6.7). Without it, only our own QEMU emulates a test's children.
     */
    bool binfmt;
    /* Without it, a test's folder is copied, and its large files are read-only. */
    bool overlay;
    /* Without namespaces, this is what keeps a test from changing the user's files. */
    bool landlock;

    /* These concern only the native engine: QEMU writes its guest's cores itself. */
    CorePlace cores;
    const char *core_folder;
    bool cores_allowed; /* By the hard limit of `ulimit -c`. */
} HostFeatures;

/* Detected once, by trying each feature. Any thread may call it. */
const HostFeatures *host_features_get(void);

/* True of the host's own architecture, and of its 32-bit one if a trial shows that it runs. */
bool host_runs_natively(Arch arch);
