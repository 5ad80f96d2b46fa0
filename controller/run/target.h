/* A cell on one build, ready to run. The functions here may build, make images and so take long;
 * any thread may call them. */
#pragma once

#include "controller/run/farm.h"
#include "controller/store/runs.h"
#include "workers/runner.h"

/* What to test. With neither member, the binaries that exist. */
typedef struct {
    const Commit *commit;
    const char *folder; /* A local build. */
    bool local;         /* COMMIT is not on the branch. */
} Revision;

/* A variant of a revision, built and recorded. */
typedef struct {
    Variant variant;
    CommitId commit;
    char *folder; /* {build}; NULL for existing binaries, and if the build failed. */
    Build *build; /* NULL unless the farm built it. */
    RevisionFiles files;
} Product;

Product *product_get(Farm *farm, const Revision *revision, Variant variant, Cancel *cancel,
                     GError **error);
/* The same for a build that the caller has made, which this takes. */
Product *product_new(Farm *farm, const Revision *revision, Variant variant, Build *build,
                     GError **error);

Product *product_ref(Product *product);
void product_unref(Product *product);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Product, product_unref)

typedef struct {
    CellId cell;
    CommitId commit;
    char *test;
    char *name;     /* "alloc/arm32/normal", for messages. */
    char *untested; /* Why it cannot really be tested: a failed build, say. Then `job` is NULL. */
    Job *job;
    Micros timeout;
    bool quarantined;
    EngineFeatures features;
    const Farm *farm;
    Product *product; /* Keeps the build from being cleaned away. May be NULL. */
    GPtrArray *held;  /* CacheEntry: keeps the builds of a stored job. May be NULL. */
} Target;

/* What a Target of this cell has as its `name`. */
char *target_name(const char *test, Arch arch, const char *config, const char *flavour);

/* ENGINE overrides the cell's own, unless it is NULL. */
Target *target_new(Farm *farm, const Cell *cell, Product *product, const EngineKind *engine,
                   Cancel *cancel, GError **error);

/* A target that cannot be tested, for REASON. */
Target *target_untested(Farm *farm, const Cell *cell, Product *product, const char *reason,
                        GError **error);

/* The cell of a stored failure on PRODUCT. */
Target *target_on_product(Farm *farm, const StoredFailure *failure, Product *product,
                          Cancel *cancel, GError **error);

/* The cell of a stored failure on REVISION, built if need be; with NULL, on what it failed on. */
Target *target_of_failure(Farm *farm, const StoredFailure *failure, const Revision *revision,
                          Cancel *cancel, GError **error);

/* The same, but built for ARCH. */
Target *target_on_arch(Farm *farm, const StoredFailure *failure, const Revision *revision,
                       Arch arch, Cancel *cancel, GError **error);

/* TARGET with another job, which this takes and seals: another engine, fewer settings. */
Target *target_vary(const Target *target, Job *job, Cancel *cancel, GError **error);

/* The target of a run that a worker reports, for recording the result: it cannot be run. NULL if
 * the store does not know the cell or the job. */
Target *target_of_run(Farm *farm, CellId cell, CommitId commit, const char *job_key);

/* What to store for a run of it that has just ended. REPORT may be NULL, and is changed if
 * load_failure.h or lost_program.h finds the project at fault. */
RunRecord target_record(const Target *target, const RunSpec *spec, WorkerId worker,
                        RunReport *report);

void target_unref(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_unref)

/* The file that holds what stalled runs have learned about its cell. */
char *target_profile_path(const Target *target);

/* A plain run of it, with a fresh seed. */
RunSpec *target_spec(const Target *target, Purpose purpose);
