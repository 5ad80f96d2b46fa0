/* Tests commits by building them and running the cell in which a cluster shows best. */
#pragma once

#include "controller/investigate/bisect/commit_range.h"
#include "controller/investigate/bisect/prober.h"

typedef struct {
    Farm *farm;
    const StoredFailure *failure; /* Of the cluster, in that cell. */
    Variant variant;
    CommitRange *commit_range;
    const char *tests_at; /* The commit whose tests are used throughout. */
    double share;         /* Of the machine; 0 for all that it can get. */
} ClusterProberSpec;

/* What SPEC points to must outlive it. */
Prober *cluster_prober_new(const ClusterProberSpec *spec);
void cluster_prober_free(Prober *base);
