/* All that is known of a cluster. `farm show`, its JSON, the exported Markdown and the cluster's
 * page only format this, so whatever two of them say is decided here. */
#pragma once

#include "controller/model/bisect/report.h"
#include "controller/model/cross_check.h"
#include "controller/model/last_write.h"
#include "controller/model/race.h"
#include "controller/model/rates/rows.h"
#include "controller/model/recipe.h"
#include "controller/report/failure_report.h"
#include "controller/store/cluster_facts.h"

typedef struct {
    ClusterSummary summary;
    ClusterFacts *facts;
    FailureReport *example; /* NULL if no failure is kept. */
    CrossCheckResult *cross_check;
    RateStudy *rates;
    ClusterBisections bisections;
    char *reproduce; /* The command; NULL if all its failures were imported. */

    GPtrArray *suspects;    /* Suspect, the likeliest first. */
    Recipe *recipe;         /* NULL unless one has made it fail. */
    char *recipe_score;     /* "repeats exactly", or "failed 9 of 10 runs"; NULL if `recipe` is. */
    char *replay_sentence;  /* Why its replays may differ; NULL if no reason is known. */
    Race *race;             /* NULL until shrinking has explained it. */
    GPtrArray *last_writes; /* LastWrite, the cause first. */
    char *last_write;       /* The first, in a phrase. NULL if there is none. */
    bool seen_without_stalls;
    bool only_under_stalls; /* And there have been enough plain runs for that to mean something. */
    bool not_a_race;
    bool own_deadline;
    char *stalls_sentence;       /* Whether it needs stalls. */
    const char *cause_sentence;  /* Whether it is a race, and needs a timeout. May be NULL. */
    const char *poison_sentence; /* NULL unless it needs freed memory to be poisoned. */
} ClusterReport;

/* The example is FAILURE, which must be the cluster's; with 0, the one that shows it best. */
ClusterReport *cluster_report_new(Store *store, ClusterId cluster, FailureId failure,
                                  GError **error);
void cluster_report_free(ClusterReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ClusterReport, cluster_report_free)

/* What `farm show --json` prints. docs/triage.md lists the keys. */
json_t *cluster_report_to_json(const ClusterReport *report);
