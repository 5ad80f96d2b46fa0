/* A program that was linked on this host may need libraries that its image lacks, such as
 * libsqlite3. The host has them, for the program's architecture, since the linker needed them. */
#pragma once

#include "jobs/job.h"

/* Mounts each such library of the programs in JOB's command, and the libraries that those need.
 * BUILD is the folder of the project's own files, or NULL. */
void host_libraries_mount(Job *job, const char *build);
