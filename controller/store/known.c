#include "controller/store/known.h"

#include "base/blobs.h"
#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "base/pattern.h"
#include "base/text.h"
#include "controller/store/clusters.h"
#include "controller/store/edits.h"
#include "triage/log/text.h"
#include "workers/run_report.h"

enum {
    LONGEST_RULE = 2000,
    LONGEST_TICKET = 1000,
    LOG_OVERLAP = 8192, /* A match in a log may be this long. */
    BATCH = 500,
    QUOTE_WIDTH = 80,
};

static Pattern *compile(const char *text, bool is_pattern, GError **error)
{
    g_autofree char *source = is_pattern ? g_strdup(text) : g_regex_escape_string(text, -1);
    return pattern_new(source, error);
}

static bool evidence_matches(const Pattern *pattern, const Evidence *evidence, const char *title)
{
    g_autofree char *lines = evidence_to_text(evidence);
    return pattern_find(pattern, title, strlen(title), NULL) ||
           pattern_find(pattern, lines, strlen(lines), NULL);
}

typedef struct {
    const Pattern *pattern;
    GString *window;
    EscapeState escape;
    bool found;
} LogSearch;

static bool search_piece(const void *piece, size_t size, void *data, G_GNUC_UNUSED GError **error)
{
    LogSearch *search = data;
    if (search->found)
        return true;
    g_string_erase(search->window, 0, MAX((gssize)search->window->len - LOG_OVERLAP, 0));
    size_t kept = search->window->len;
    char *room = g_string_set_size(search->window, kept + size)->str + kept;
    g_string_truncate(search->window, kept + log_text_clean(room, piece, size, &search->escape));
    search->found = pattern_find(search->pattern, search->window->str, search->window->len, NULL);
    return true;
}

/* A log that has been cleaned away matches nothing. */
static bool log_matches(Store *store, const Pattern *pattern, const Hash *log)
{
    g_autoptr(GString) window = g_string_new(NULL);
    LogSearch search = {.pattern = pattern, .window = window};
    blobs_stream(store_blobs(store), log, search_piece, &search, NULL);
    return search.found;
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

/* The cluster that takes RULE's failures from vague ones. */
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

static void apply(Txn *txn, int64_t rule, FailureId failure)
{
    g_autoptr(json_t) row =
        txn_object(txn,
                   "SELECT f.cluster_id, json AS 'signature:json' FROM failures f"
                   " JOIN signatures s ON s.id = signature_id WHERE f.id = ?",
                   failure);
    if (!row)
        return;
    ClusterId cluster = json_get_int(row, "cluster_id");
    g_autoptr(Signature) signature = signature_from_json(json_object_get(row, "signature"));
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

typedef struct {
    int64_t id;
    Pattern *pattern;
} ActiveRule;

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

/* A reference to the ActiveRules. */
static GPtrArray *active_rules(Txn *txn)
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
        ActiveRule rule = {rows_int(rows, 0), compile(rows_text(rows, 1), rows_int(rows, 2), NULL)};
        if (rule.pattern)
            g_ptr_array_add(cache->rules, g_memdup2(&rule, sizeof rule));
    }
    return g_ptr_array_ref(cache->rules);
}

void known_check_evidence(Txn *txn, const Evidence *evidence, const Signature *signature,
                          ClusterId cluster)
{
    g_autoptr(GPtrArray) rules = active_rules(txn);
    each_in (const ActiveRule, rule, rules)
        if (!signature_is_vague(signature) &&
            evidence_matches(rule->pattern, evidence, signature_title(signature)))
            mark(txn, rule->id, cluster);
}

/* A stored failure, as far as rules see it. A run's log speaks for a failure only if it is the
 * run's one failure. */
#define CANDIDATE                                                                                  \
    "SELECT f.id, f.cluster_id, e.json AS evidence, s.json ->> 'title' AS title,"                  \
    " (SELECT hash FROM artifacts a WHERE a.run_id = f.run_id AND kind = ?1 AND NOT EXISTS"        \
    "  (SELECT 1 FROM failures g WHERE g.run_id = f.run_id AND g.id != f.id)) AS log"              \
    " FROM failures f JOIN evidence e ON e.id = evidence_id"                                       \
    " JOIN signatures s ON s.id = signature_id"

static bool candidate_matches(Store *store, const Pattern *pattern, const json_t *candidate)
{
    const char *text = json_get_text(candidate, "evidence");
    g_autoptr(json_t) json = json_parse(text, strlen(text), NULL);
    g_autoptr(Evidence) evidence = evidence_from_json(json);
    Hash log;
    return evidence_matches(pattern, evidence, json_get_text(candidate, "title") ?: "") ||
           (hash_parse(json_get_text(candidate, "log") ?: "", &log) &&
            log_matches(store, pattern, &log));
}

bool store_known_check_run(Store *store, RunId run, GError **error)
{
    Txn *txn = txn_read(store);
    g_autoptr(GPtrArray) rules = active_rules(txn);
    g_autoptr(json_t) candidates =
        rules->len ? txn_json(txn, CANDIDATE " WHERE f.run_id = ?2", ARTIFACT_LOG, run) : NULL;
    bool ok = txn_end(txn, error);
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        each_in (const ActiveRule, rule, rules) {
            if (!ok || !candidate_matches(store, rule->pattern, candidate))
                continue;
            txn = txn_write(store);
            if (txn_int(txn, "SELECT active FROM known_rules WHERE id = ?", rule->id))
                apply(txn, rule->id, json_get_int(candidate, "id"));
            ok = txn_end(txn, error);
        }
    }
    return ok;
}

static Pattern *compile_new(const KnownRule *rule, GError **error)
{
    if (strlen(rule->text) > LONGEST_RULE || !g_utf8_validate(rule->text, -1, NULL)) {
        error_usage(error, "a rule is UTF-8 text of at most %d bytes", LONGEST_RULE);
        return NULL;
    }
    const char *ticket = rule->ticket ?: "";
    if (strlen(ticket) > LONGEST_TICKET || !g_utf8_validate(ticket, -1, NULL)) {
        error_usage(error, "a ticket is UTF-8 text of at most %d bytes", LONGEST_TICKET);
        return NULL;
    }
    g_autoptr(Pattern) pattern = compile(rule->text, rule->is_pattern, error);
    if (pattern && pattern_find(pattern, "", 0, NULL)) {
        error_usage(error, "'%s' would match every failure", rule->text);
        return NULL;
    }
    return g_steal_pointer(&pattern);
}

/* The ids of the failures that RULE matches, as a JSON list. Reads in short transactions. */
static char *find_matches(Store *store, const KnownRule *rule, Cancel *cancel, GError **error)
{
    g_autoptr(Pattern) pattern = compile_new(rule, error);
    g_autoptr(json_t) ids = json_array();
    for (int64_t last = 0, tried = 0; pattern;) {
        Txn *txn = txn_read(store);
        g_autoptr(json_t) batch = txn_json(txn, CANDIDATE " WHERE f.id > ?2 ORDER BY f.id LIMIT ?3",
                                           ARTIFACT_LOG, last, BATCH);
        if (!txn_end(txn, error) || (cancel_is_set(cancel) && !error_cancelled(error)))
            return NULL;
        for (size_t i = 0; i < json_array_size(batch); i++) {
            last = json_get_int(json_array_get(batch, i), "id");
            if (candidate_matches(store, pattern, json_array_get(batch, i)))
                json_array_append_new(ids, json_integer(last));
        }
        if (json_array_size(batch) < BATCH)
            return json_to_text(ids);
        log_progress("Tried %" G_GINT64_FORMAT " failures", tried += BATCH);
    }
    return NULL;
}

static json_t *summarise(Txn *txn, const char *ids)
{
    return txn_json(txn,
                    "SELECT CAST(c.id AS TEXT) AS id, title, state, count(*) AS matched,"
                    " (SELECT sum(count) FROM sightings WHERE cluster_id = c.id) AS failures"
                    " FROM json_each(?) JOIN failures f ON f.id = value"
                    " JOIN clusters c ON c.id = f.cluster_id GROUP BY c.id ORDER BY matched DESC",
                    ids);
}

json_t *store_known_try(Store *store, const KnownRule *rule, Cancel *cancel, GError **error)
{
    g_autofree char *ids = find_matches(store, rule, cancel, error);
    if (!ids)
        return NULL;
    Txn *txn = txn_read(store);
    g_autoptr(json_t) matches = summarise(txn, ids);
    return txn_end(txn, error) ? g_steal_pointer(&matches) : NULL;
}

static void switch_on(Txn *txn, int64_t rule, const char *ids)
{
    txn_run(txn, "UPDATE known_rules SET active = 1 WHERE id = ?", rule);
    txn_run(txn, "UPDATE clustering SET epoch = epoch + 1");
    Rows *rows = txn_rows(txn, "SELECT value FROM json_each(?)", ids);
    while (rows_next(rows))
        apply(txn, rule, rows_int(rows, 0));
}

/* Returns what switch_on() needs in order to put it all back. */
static char *switch_off(Txn *txn, int64_t rule)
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

json_t *store_known_add(Store *store, const KnownRule *rule, Cancel *cancel, GError **error)
{
    g_autofree char *ids = find_matches(store, rule, cancel, error);
    if (!ids)
        return NULL;
    Txn *txn = txn_write(store);
    int64_t twin =
        txn_int(txn, "SELECT id FROM known_rules WHERE active AND (text, is_pattern) = (?, ?)",
                rule->text, rule->is_pattern);
    if (twin)
        cluster_refuse(txn, "that is rule %" G_GINT64_FORMAT " already", twin);
    int64_t id =
        txn_int(txn,
                "INSERT INTO known_rules (text, is_pattern, state, ticket)"
                " VALUES (?, ?, ?, ?) RETURNING id",
                rule->text, rule->is_pattern, rule->ignores ? "ignored" : "known", rule->ticket);
    switch_on(txn, id, ids);
    g_autoptr(json_t) matches = summarise(txn, ids);
    g_autofree char *quote = text_one_line(rule->text, QUOTE_WIDTH);
    g_autofree char *text = g_strdup_printf("added rule %" G_GINT64_FORMAT ", \"%s\"", id, quote);
    json_t *record =
        edit_finish(txn, "add rule", 0, 0, text, json_pack("{sI}", "rule", (json_int_t)id), error);
    json_object_set_new(record, "rule", json_u64(id));
    json_object_set(record, "matches", matches);
    return record;
}

json_t *store_known_remove(Store *store, const char *id, GError **error)
{
    Txn *txn = txn_write(store);
    int64_t rule = txn_int(txn, "SELECT id FROM known_rules WHERE id = ? AND active", id);
    if (!rule)
        cluster_refuse(txn, "there is no rule '%s'; `farm known` lists them", id);
    g_autofree char *ids = switch_off(txn, rule);
    g_autofree char *text = g_strdup_printf("removed rule %" G_GINT64_FORMAT, rule);
    return edit_finish(txn, "remove rule", 0, 0, text,
                       json_pack("{sI ss?}", "rule", (json_int_t)rule, "failures", ids), error);
}

void known_undo(Txn *txn, const json_t *before)
{
    const char *ids = json_get_text(before, "failures");
    if (ids)
        switch_on(txn, json_get_int(before, "rule"), ids);
    else
        g_free(switch_off(txn, json_get_int(before, "rule")));
}

json_t *store_known_rules(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    g_autoptr(json_t) rules = txn_json(
        txn, "SELECT CAST(r.id AS TEXT) AS id, text, is_pattern AS 'is_pattern:bool', r.state,"
             " r.ticket, count(c.id) AS clusters, coalesce(sum(c.count), 0) AS failures"
             " FROM known_rules r LEFT JOIN clusters c ON c.count > 0 AND c.id IN ("
             "  SELECT r.cluster_id UNION SELECT cluster_id FROM known_marks WHERE rule_id = r.id)"
             " WHERE active GROUP BY r.id");
    return txn_end(txn, error) ? g_steal_pointer(&rules) : NULL;
}
