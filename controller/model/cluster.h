/* A cluster, and what people do to it. */
#pragma once

#include "base/struct_type.h"
#include "controller/model/ids.h"
#include "jobs/run.h"

typedef enum {
    CLUSTER_OPEN,
    CLUSTER_KNOWN,
    CLUSTER_IGNORED,
    CLUSTER_FIXED,
    CLUSTER_STATE_COUNT,
} ClusterState;

const char *cluster_state_name(ClusterState state);
/* Takes any letter case. */
bool cluster_state_parse(const char *text, ClusterState *state, GError **error);

/* One item of `farm clusters`. */
typedef struct {
    ClusterId id;
    char *title;
    int64_t count;  /* Its failures in search and repro runs. */
    unsigned archs; /* A bit for each architecture on which it was seen. */
    Outcome kind;   /* Of its first failure. */
    ClusterState state;
    char *ticket;
    Micros first_seen;
    Micros last_seen;
} ClusterSummary;
DECLARE_STRUCT_TYPE(ClusterSummary, cluster_summary)

/* How many clusters are in one state. */
typedef struct {
    ClusterState state;
    int64_t count;
} StateCount;
DECLARE_STRUCT_TYPE(StateCount, state_count)

/* What a person can set. */
typedef enum {
    FIELD_TITLE,
    FIELD_NOTE,
    FIELD_TICKET,
    FIELD_STATE,
} ClusterField;

/* Stored by name. */
typedef enum {
    EDIT_TITLE = FIELD_TITLE,
    EDIT_NOTE = FIELD_NOTE,
    EDIT_TICKET = FIELD_TICKET,
    EDIT_STATE = FIELD_STATE,
    EDIT_MERGE,
    EDIT_SPLIT,
    EDIT_ADD_RULE,
    EDIT_REMOVE_RULE,
    EDIT_KIND_COUNT,
} EditKind;

const char *edit_kind_name(EditKind kind);

typedef struct {
    int64_t id;
    Micros time;
    EditKind kind;
    ClusterId cluster; /* For a split, the new one. 0 for an edit of a rule. */
    char *text;        /* "merged cluster 7 into 3" */
    bool undone;
} ClusterEdit;
DECLARE_STRUCT_TYPE(ClusterEdit, cluster_edit)

/* IDS is an array of ClusterId. */
bool cluster_ids_contain(const GArray *ids, ClusterId cluster);
