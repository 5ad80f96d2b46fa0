/* Known-issue rules. One that matches a failure's title, evidence or log marks the failure's
 * cluster, which is counted as before. But a cluster such as "exit status 1" may hold many bugs, so
 * from one of those the rule takes just the matching failures, into a cluster of its own. */
#pragma once

#include "base/cancel.h"
#include "controller/model/cluster.h"
#include "controller/store/store.h"

typedef struct {
    const char *text;
    bool is_pattern;
    bool ignores;       /* Marks clusters as ignored, not known. */
    const char *ticket; /* May be NULL. */
} KnownRule;

/* How many of one cluster's failures a rule matches. */
typedef struct {
    ClusterId id;
    char *title;
    ClusterState state;
    int64_t matched;
    int64_t failures;
} RuleMatchCount;
DECLARE_STRUCT_TYPE(RuleMatchCount, rule_match_count)

/* A RuleMatchCount for each cluster in which RULE matches a stored failure. Changes nothing. */
GPtrArray *store_known_try(Store *store, const KnownRule *rule, Cancel *cancel, GError **error);

typedef struct {
    ClusterEdit *edit;
    int64_t rule;
    GPtrArray *matches; /* RuleMatchCount */
} AddedRule;
DECLARE_STRUCT_TYPE(AddedRule, added_rule)

/* Saves and applies it. */
AddedRule *store_known_add(Store *store, const KnownRule *rule, Cancel *cancel, GError **error);

/* Takes back the rule with this ID, and its marks. */
ClusterEdit *store_known_remove(Store *store, const char *id, GError **error);

typedef struct {
    int64_t id;
    char *text;
    bool is_pattern;
    ClusterState state; /* What it marks clusters as. */
    char *ticket;
    int64_t clusters; /* That it has marked. */
    int64_t failures; /* In those. */
} StoredRule;
DECLARE_STRUCT_TYPE(StoredRule, stored_rule)

/* The StoredRules that are in force. */
GPtrArray *store_known_rules(Store *store, GError **error);

/* Applies the rules to the failures of RUN, once its log has been kept. */
bool store_known_check_run(Store *store, RunId run, GError **error);
