/* A build may bake the path of its checkout into what it makes, as with CMAKE_SOURCE_DIR. A sandbox
 * shows the commit's files at that path. Without one, a run finds whatever was built there last. */
#pragma once

#include "jobs/job.h"

/* What is known of one set of mounts. */
typedef struct BakedPaths BakedPaths;

BakedPaths *baked_paths_new(void);
void baked_paths_free(BakedPaths *baked);

/* Why a run of JOB with no sandbox, which has just ended, may have read another commit's files;
 * NULL if it cannot have. STARTED is from clock_wall(). */
char *baked_paths_why_untested(BakedPaths *baked, const Job *job, Micros started);
