/* What the build cache knows of one entry. It is stored as the entry's record.json. */
#pragma once

#include "base/json.h"
#include "jobs/project/cell.h"

typedef enum {
    BUILD_KIND_UNFINISHED, /* It is being made, or its maker was killed. Nothing else is known. */
    BUILD_KIND_STEP,
    BUILD_KIND_MERGED, /* The outputs of several steps, in one folder. */
    BUILD_KIND_SOURCE, /* The files of a commit: see snapshot.h. */
    BUILD_KIND_FETCHED,
    BUILD_KIND_REGISTERED, /* Added by the user, so the only kind that cannot be made again. */
} BuildKind;

typedef struct {
    BuildKind kind;
    char *commit;
    Arch arch;          /* ARCH_COUNT for a step that all architectures and flavours share. */
    char *flavour;      /* NULL for such a step. */
    char *content_hash; /* Of a registered build's files, or of a step's key and host files. */

    /* The rest is set only for steps and fetched builds. */
    char *step;
    Micros time; /* How long it took. */
    Micros finished;
    char *problem;    /* Why it failed; NULL if it did not. */
    char *conditions; /* The timeout, packages and so on. If they change, a failure is retried. */
    bool lacked_file; /* It failed for want of a file, which the host or the commit may lack. */
    bool transient;   /* It failed by the host's fault, so the next request tries again. */
} BuildRecord;

/* NULL for BUILD_KIND_UNFINISHED. */
const char *build_kind_name(BuildKind kind);

/* VARIANT is NULL for a shared step. */
BuildRecord *build_record_new(BuildKind kind, const char *commit, const Variant *variant);
void build_record_free(BuildRecord *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BuildRecord, build_record_free)

/* Whether it was built for just this architecture and flavour. */
bool build_record_is_for(const BuildRecord *record, Variant variant);

json_t *build_record_to_json(const BuildRecord *record);

/* NULL unless JSON is the record of a finished build. */
BuildRecord *build_record_from_json(const json_t *json);
