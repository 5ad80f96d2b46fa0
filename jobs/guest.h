/* The files that a job's guest sees: its image, with its mounts on top. All paths are absolute. */
#pragma once

#include "jobs/job.h"

#define GUEST_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Where the guest's PATH is on this host, following links as the guest would. NULL if it does not
 * exist, or the image is not known. */
char *guest_to_host(const Job *job, const char *path);

/* The guest's path of the program that NAME would start from the job's folder; NULL if none. */
char *guest_find_program(const Job *job, const char *name);

/* Whether PATH is among the operating system's own files, which only an image may supply. */
bool guest_is_system_path(const char *path);

/* Whether PATH is a folder that holds far more than any one test needs: /tmp, /opt, a home. */
bool guest_is_too_wide(const char *path);

/* The folders of the job's LD_LIBRARY_PATH. */
GStrv guest_library_path(const Job *job);

/* Mounts the host's PATH, as REDIRECTS show it: see mounts_redirect(). */
void guest_add_mount(Job *job, const GPtrArray *redirects, const char *path);

/* The same, unless it is mounted already. For a link within a mount, mounts where it leads. */
void guest_mount(Job *job, const GPtrArray *redirects, const char *path);

/* The same for a word of a command that may be a path. It is mounted only if it exists, the image
 * has nothing of that name, and it is not a whole home or system folder. */
void guest_expose(Job *job, const GPtrArray *redirects, const char *path);

/* The same for a program, with what it may load from beside itself, its run path and the job's
 * LD_LIBRARY_PATH. */
void guest_expose_program(Job *job, const GPtrArray *redirects, const char *path);

/* The word of JOB's command that names its program, behind any wrapper such as `timeout 10`. */
const char *guest_own_program(const Job *job);

/* Has JOB run the host's PROGRAM, with that program's libraries, in place of its own. */
void guest_replace_program(Job *job, const char *program);

/* The words after the #! of the script at the host's PATH; NULL if it is not one. */
GStrv guest_read_interpreter(const char *path);

/* The program that a run of JOB starts in: the command's own or, for a script, its interpreter. */
char *guest_first_program(const Job *job);

/* The guest's path of NAME in the first of FOLDERS that has it; NULL if none does. A relative
 * folder is taken from the job's own. */
char *guest_find_in(const Job *job, const char *const *folders, const char *name);
