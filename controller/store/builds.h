/* The record of what has been built. */
#pragma once

#include "base/hash.h"
#include "base/struct_type.h"
#include "controller/store/store.h"
#include "jobs/build/builder.h"

/* Records a build, with its log. A LOCAL one does not replace the commit's own. */
bool store_build(Store *store, CommitId commit, Variant variant, const Build *build, bool local,
                 GError **error);

typedef struct {
    int64_t id;
    char *commit;
    char *subject;
    bool local; /* The commit is not on the branch. */
    Arch arch;
    char *flavour;
    Micros finished;
    Micros time;   /* That it took. */
    char *problem; /* NULL if it succeeded. */
    bool has_log;
} StoredBuild;
DECLARE_STRUCT_TYPE(StoredBuild, stored_build)

/* One page of StoredBuilds, the latest first. Pages count from 0. */
GPtrArray *store_builds(Store *store, int page, int page_size, GError **error);

/* The branch's latest commits that failed to build for VARIANT (BROKEN), or that built, newest
 * first. */
GStrv store_built_commits(Store *store, Variant variant, bool broken, GError **error);

bool store_build_log(Store *store, int64_t build, Hash *log, GError **error);
