/* Finds the commit that brought a failure in, or the one that ended it. */
#pragma once

#include "controller/investigate/bisect/driver.h"

typedef struct {
    RangeOptions range;
    BisectBudget budget;
    double confidence; /* 0 for farm.toml's, or the default. */
    bool restart;
    const char *repository; /* The one that varies while the others are held; NULL for all. */
    double share;           /* Of the machine, for an automatic bisection; otherwise 0. */
} BisectOptions;

/* Each sets REPORT if it got as far as searching, even when it is cancelled. */
bool bisect_cluster(Farm *farm, ClusterId cluster, const BisectOptions *options,
                    BisectionReport **report, Cancel *cancel, GError **error);

typedef struct {
    const char *const *words; /* Its exit codes are those of `git bisect run`. */
    const char *folder;       /* Any folder of a checkout; it runs in the same folder of a copy. */
    int jobs;                 /* Runs at once, each in a copy of its own. */
    Micros timeout;           /* After which a run has failed; 0 for none. */
} BisectCommand;

/* Keeps its state in the user's cache. */
bool bisect_command(const BisectCommand *command, const BisectOptions *options,
                    BisectionReport **report, Cancel *cancel, GError **error);

/* Bisects new clusters, and looks for the fixes of those that have stopped, as [bisect] allows. */
bool bisect_task(Farm *farm, Cancel *cancel, GError **error);
