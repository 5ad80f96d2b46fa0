/* A cell on one build, ready to run. The functions here may build, make images and so take long;
 * any thread may call them. */
#pragma once

#include "controller/farm.h"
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
    Build *build; /* NULL for existing binaries. */
} Product;

Product *product_get(Farm *farm, const Revision *revision, Variant variant, Cancel *cancel,
                     GError **error);
void product_free(Product *product);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Product, product_free)

typedef struct {
    CellId cell;
    CommitId commit;
    char *test;
    char *name;     /* "alloc/arm32/normal", for messages. */
    char *untested; /* Why it cannot really be tested: a failed build, say. Then `job` is NULL. */
    Job *job;
    Micros timeout;
    Abilities abilities;
} Target;

/* ENGINE overrides the cell's own, unless it is NULL. */
Target *target_new(Farm *farm, const Cell *cell, const Product *product, const EngineKind *engine,
                   Cancel *cancel, GError **error);

/* The cell of a stored failure on REVISION, built if need be; with NULL, on what it failed on. */
Target *target_of_failure(Farm *farm, const StoredFailure *failure, const Revision *revision,
                          Cancel *cancel, GError **error);

/* TARGET with another job, which this takes and seals: another engine, fewer settings. */
Target *target_vary(const Target *target, Job *job, Cancel *cancel, GError **error);

Target *target_ref(Target *target);
void target_unref(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_unref)

/* A plain run of it, with a fresh seed. */
RunSpec *target_spec(const Target *target, Purpose purpose);
