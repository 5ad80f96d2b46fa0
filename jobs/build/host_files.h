/* The files outside the repositories that a build step used: scripts beside farm.toml, compilers
 * and other programs, the host's headers and static libraries.
 *
 * They are known only once the step has run, so they cannot be in its key. They are kept in a list
 * with a stamp for each, as a compiler's dependency file is, and the step's output is used again
 * only while the stamps hold. */
#pragma once

#include "base/hash.h"
#include "images/arch.h"

typedef struct {
    const char *project; /* The folder of farm.toml. */
    bool knows_project;  /* The step has some way to find that folder. */
    const char *text;    /* Its command and variables, in which paths are looked for. */
    const char *search;  /* Its PATH. */
    Arch arch;           /* What it compiles for. */
} HostFilesSpec;

typedef struct HostFilesWatch HostFilesWatch;

/* Begins to watch. SPEC's strings must outlive it. */
HostFilesWatch *host_files_watch(const HostFilesSpec *spec);
void host_files_watch_free(HostFilesWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostFilesWatch, host_files_watch_free)

/* Ends the watch, and gives the text of the list. It includes the files of EARLIER, another list,
 * unless that is NULL. */
char *host_files_list(HostFilesWatch *watch, const char *earlier);

/* Empty if the files of LIST are as they were; otherwise a hash of what they are now. */
Hash host_files_changes(const char *list, const char *search);

/* Changes when a package, a program on SEARCH, a header or a library is installed or removed. */
Hash host_files_installed(const char *search, Arch arch);
