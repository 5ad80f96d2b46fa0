/* A failure's kept files, laid out in a folder that needs neither the farm nor its images:
 *
 *   core      restored, so that any debugger opens it
 *   root/     the program, its libraries and their debug files, at the guest's own paths
 *   source/   the files on the stacks, as the commit that failed had them
 *   files/    the log, and the runtime's own reports */
#pragma once

#include "base/cancel.h"
#include "controller/store/runs.h"

#define BUNDLE_CORE "core"
#define BUNDLE_ROOT "root"

typedef struct {
    char *exe;                  /* A guest path. NULL if the bundle has no core. */
    GPtrArray *library_folders; /* Guest paths. */
    GPtrArray *checkouts;       /* The checkouts whose files are in source/. */
    GPtrArray *debug_files;     /* Guest paths. */
} Bundle;

typedef enum {
    BUNDLE_ALL,
    BUNDLE_NO_CORE,
} BundleContent;

/* The failure CHOSEN of the cluster that the user calls ID. With 0, the one that `farm show` shows,
 * which has a core if any has. */
StoredFailure *bundle_choose(Store *store, const char *id, FailureId chosen, GError **error);

/* A free path for a bundle, in .farm/debug. A debugger may outlive the command that started it, so
 * bundles are left there, and each call removes those more than two days old. */
char *bundle_folder(Store *store, const char *name, GError **error);

/* Fills FOLDER, which is absolute and empty or missing. */
Bundle *bundle_make(Store *store, const StoredFailure *failure, BundleContent content,
                    const char *folder, Cancel *cancel, GError **error);
void bundle_free(Bundle *bundle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bundle, bundle_free)

/* Opens the core of a bundle that is at FOLDER. GDB and EXTRA are as in DebuggerSpec. */
GStrv bundle_command(const Bundle *bundle, const char *folder, const char *gdb,
                     const char *const *extra);
