/* Known-issue rules. One that matches a failure's title, evidence or log marks the failure's
 * cluster, which is counted as before. But a cluster such as "exit status 1" may hold many bugs, so
 * from one of those the rule takes just the matching failures, into a cluster of its own. */
#pragma once

#include "base/cancel.h"
#include "controller/store/txn.h"
#include "triage/signature/signature.h"

typedef struct {
    const char *text;
    bool is_pattern;
    bool ignores;       /* Marks clusters as ignored, not known. */
    const char *ticket; /* May be NULL. */
} KnownRule;

/* What RULE matches among the stored failures, changing nothing:
 * [{"id", "title", "state", "matched", "failures"}], one for each cluster. */
json_t *store_known_try(Store *store, const KnownRule *rule, Cancel *cancel, GError **error);

/* Saves and applies it. Returns the record of store/edits.h, with "rule" and "matches" added. */
json_t *store_known_add(Store *store, const KnownRule *rule, Cancel *cancel, GError **error);

/* Takes back the rule with this ID, and its marks. Returns the edit's record. */
json_t *store_known_remove(Store *store, const char *id, GError **error);

/* [{"id", "text", "is_pattern", "state", "ticket", "clusters", "failures"}] */
json_t *store_known_rules(Store *store, GError **error);

/* Applies the rules to the failures of RUN, once its log has been kept. */
bool store_known_check_run(Store *store, RunId run, GError **error);

/* For the store's own files. */
void known_check_evidence(Txn *txn, const Evidence *evidence, const Signature *signature,
                          ClusterId cluster);
void known_undo(Txn *txn, const json_t *before);
