#include "controller/store/known_rules.h"

#include "base/list.h"
#include "controller/store/cluster_rows.h"

Pattern *known_rule_compile(const char *text, bool is_pattern, GError **error)
{
    g_autofree char *source = is_pattern ? g_strdup(text) : g_regex_escape_string(text, -1);
    return pattern_new(source, error);
}

bool known_rule_matches(const Pattern *pattern, const Evidence *evidence, const char *title)
{
    g_autofree char *lines = evidence_to_text(evidence);
    return pattern_find(pattern, title, strlen(title), NULL) ||
           pattern_find(pattern, lines, strlen(lines), NULL);
}

static void mark(Txn *txn, int64_t rule, ClusterId cluster)
{
    Micros now = clock_wall();
    if (txn_run(txn,
                "INSERT OR IGNORE INTO known_marks SELECT ?1, id, ?3, ticket IS NULL FROM clusters"
                " WHERE id = ?2 AND state = 'open'",
                rule, cluster, now))
        txn_run(txn,
                "UPDATE clusters SET state = r.state, state_changed = ?3,"
                " ticket = coalesce(clusters.ticket, r.ticket)"
                " FROM known_rules r WHERE r.id = ?1 AND clusters.id = ?2",
                rule, cluster, now);
}

/* The cluster for the failures that RULE takes out of clusters such as "exit status 1". */
static ClusterId own_cluster(Txn *txn, int64_t rule, ClusterId like)
{
    ClusterId own = txn_int(txn, "SELECT cluster_id FROM known_rules WHERE id = ?", rule);
    if (own)
        return own;
    own = txn_int(txn,
                  "INSERT INTO clusters (title, renamed, outcome, state, ticket, first_seen,"
                  " last_seen) SELECT 'known issue: ' || text, 1, outcome, r.state, r.ticket,"
                  " last_seen, last_seen FROM known_rules r, clusters c WHERE r.id = ? AND c.id = ?"
                  " RETURNING id",
                  rule, like);
    txn_run(txn, "UPDATE known_rules SET cluster_id = ? WHERE id = ?", own, rule);
    return own;
}

void known_rule_apply(Txn *txn, int64_t rule, FailureId failure)
{
    ClusterId cluster = 0;
    g_autoptr(Signature) signature = NULL;
    Rows *rows = txn_rows(txn,
                          "SELECT f.cluster_id, json FROM failures f"
                          " JOIN signatures s ON s.id = signature_id WHERE f.id = ?",
                          failure);
    while (rows_next(rows)) {
        cluster = rows_int(rows, 0);
        signature = rows_signature(rows, 1);
    }
    if (!signature)
        return;
    if (!signature_is_vague(signature)) {
        mark(txn, rule, cluster);
    } else if (!txn_int(txn, "SELECT 1 FROM pins WHERE failure_id = ?", failure)) {
        ClusterId own = own_cluster(txn, rule, cluster), root = cluster_root(txn, own);
        txn_run(txn, "INSERT INTO pins VALUES (?, ?)", failure, own);
        txn_run(txn, "UPDATE failures SET cluster_id = ? WHERE id = ?", root, failure);
        cluster_refresh(txn, cluster);
        cluster_refresh(txn, root);
    }
}

static void active_rule_free(ActiveRule *rule)
{
    pattern_free(rule->pattern);
    g_free(rule);
}

typedef struct {
    int64_t stamp;
    GPtrArray *rules;
} RuleCache;

static void rule_cache_free(void *data)
{
    g_ptr_array_unref(((RuleCache *)data)->rules);
    g_free(data);
}

GPtrArray *known_rules_active(Txn *txn)
{
    int64_t stamp = txn_int(txn, "SELECT epoch FROM clustering");
    RuleCache *cache = txn_cache(txn, "known rules");
    if (cache && cache->stamp == stamp)
        return g_ptr_array_ref(cache->rules);
    cache = g_new(RuleCache, 1);
    *cache = (RuleCache){stamp, list_new(active_rule_free)};
    txn_set_cache(txn, "known rules", cache, rule_cache_free);
    Rows *rows = txn_rows(txn, "SELECT id, text, is_pattern FROM known_rules WHERE active");
    while (rows_next(rows)) {
        ActiveRule rule = {rows_int(rows, 0),
                           known_rule_compile(rows_text(rows, 1), rows_int(rows, 2), NULL)};
        if (rule.pattern)
            g_ptr_array_add(cache->rules, g_memdup2(&rule, sizeof rule));
    }
    return g_ptr_array_ref(cache->rules);
}

void known_rules_mark_new(Txn *txn, const Evidence *evidence, const Signature *signature,
                          ClusterId cluster)
{
    g_autoptr(GPtrArray) rules = known_rules_active(txn);
    each_in (const ActiveRule, rule, rules)
        if (!signature_is_vague(signature) &&
            known_rule_matches(rule->pattern, evidence, signature_title(signature)))
            mark(txn, rule->id, cluster);
}

void known_rule_switch_on(Txn *txn, int64_t rule, const char *ids)
{
    txn_run(txn, "UPDATE known_rules SET active = 1 WHERE id = ?", rule);
    txn_run(txn, "UPDATE clustering SET epoch = epoch + 1");
    Rows *rows = txn_rows(txn, "SELECT value FROM json_each(?)", ids);
    while (rows_next(rows))
        known_rule_apply(txn, rule, rows_int(rows, 0));
}

char *known_rule_switch_off(Txn *txn, int64_t rule)
{
    ClusterId own = txn_int(txn, "SELECT cluster_id FROM known_rules WHERE id = ?", rule);
    char *ids =
        txn_text(txn,
                 "SELECT json_group_array(id) FROM (SELECT failure_id AS id FROM pins"
                 " WHERE home = ?2 UNION ALL SELECT (SELECT max(id) FROM failures f"
                 " WHERE f.cluster_id = m.cluster_id) FROM known_marks m WHERE rule_id = ?1)",
                 rule, own);
    txn_run(txn,
            "UPDATE clusters SET ticket = NULL FROM known_marks m JOIN known_rules r ON r.id = ?1"
            " WHERE rule_id = ?1 AND clusters.id = m.cluster_id AND gave_ticket"
            " AND clusters.ticket = r.ticket",
            rule);
    txn_run(txn,
            "UPDATE clusters SET state = 'open', state_changed = NULL FROM known_marks m"
            " WHERE rule_id = ? AND id = m.cluster_id AND state_changed = m.time",
            rule);
    txn_run(txn, "DELETE FROM known_marks WHERE rule_id = ?", rule);
    txn_run(txn, "UPDATE known_rules SET active = 0 WHERE id = ?", rule);
    txn_run(txn, "UPDATE clustering SET epoch = epoch + 1");
    if (txn_run(txn, "DELETE FROM pins WHERE home = ?", own))
        cluster_settle(txn, cluster_root(txn, own));
    return ids;
}
