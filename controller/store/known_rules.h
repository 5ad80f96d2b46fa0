/* What a known-issue rule does to clusters (see known.h). For the store's own files. */
#pragma once

#include "base/pattern.h"
#include "controller/store/txn.h"

typedef struct {
    int64_t id;
    Pattern *pattern;
} ActiveRule;

/* A reference to the list of ActiveRules. */
GPtrArray *known_rules_active(Txn *txn);

Pattern *known_rule_compile(const char *text, bool is_pattern, GError **error);
bool known_rule_matches(const Pattern *pattern, const Evidence *evidence, const char *title);

/* Marks CLUSTER by each rule that matches its new failure, whose log is not stored yet. */
void known_rules_mark_new(Txn *txn, const Evidence *evidence, const Signature *signature,
                          ClusterId cluster);

/* For a stored failure that RULE matches. */
void known_rule_apply(Txn *txn, int64_t rule, FailureId failure);

/* IDS is a JSON list of the failures that it matches. */
void known_rule_switch_on(Txn *txn, int64_t rule, const char *ids);
/* Takes its marks back, and returns the ids that would switch it on again. */
char *known_rule_switch_off(Txn *txn, int64_t rule);
