/* What the store itself can say of one cluster, for controller/report/cluster_report.h. */
#pragma once

#include "controller/model/cluster.h"
#include "controller/store/store.h"

/* Failures in runs of every purpose, including those that have since been deleted. */
typedef struct {
    int64_t without_stalls;
    int64_t with_stalls;
} SeenCounts;

typedef struct {
    int64_t id;
    char *title;
    int version;
    GStrv frames;
    int64_t count;      /* In search and repro runs, as a cluster's count is. */
    int64_t follow_ups; /* In the runs that shrink, verify or bisect it. */
    unsigned archs;
    ClusterId from_cluster; /* The cluster that brought it in a merge; otherwise 0. */
} ClusterSignature;

typedef struct {
    FailureId id;
    RunId run;
    int64_t signature;
    Micros time;
    char *test;
    char *case_name; /* May be NULL. */
    Arch arch;
    char *config;
    char *commit; /* May be NULL. */
    Purpose purpose;
    bool stalls;
} RecentFailure;

typedef struct {
    ClusterId id;
    char *title;
    char *ticket; /* May be NULL, as may the note. */
    char *note;
} MergedCluster;

/* A rule of `farm known`. */
typedef struct {
    int64_t id;
    char *text;
} MatchingRule;

typedef struct {
    ClusterId id;
    char *title;
    int64_t count;
    char *why;
} RelatedCluster;

typedef struct {
    char *note;    /* May be NULL. */
    GStrv engines; /* By name, with "imported" last. */
    SeenCounts seen;
    GPtrArray *signatures; /* ClusterSignature, the most frequent first. */
    GStrv common;          /* What the signatures share. */
    GPtrArray *failures;   /* RecentFailure, the latest first. */
    GPtrArray *merged;     /* MergedCluster */
    GPtrArray *rules;      /* MatchingRule */
    GPtrArray *edits;      /* ClusterEdit */
    GPtrArray *related;    /* RelatedCluster */
    bool related_partial;  /* There were too many candidates to compare them all. */
    bool ran_here;         /* Not all its failures were imported. */
} ClusterFacts;
DECLARE_STRUCT_TYPE(ClusterFacts, cluster_facts)

ClusterFacts *store_cluster_facts(Store *store, ClusterId cluster, GError **error);

/* NULL if it has none. */
char *store_commit_sha(Store *store, CommitId commit);
