#include "controller/store/known.h"

#include "base/blobs.h"
#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "base/pattern.h"
#include "base/text.h"
#include "controller/store/edit_log.h"
#include "controller/store/known_rules.h"
#include "triage/format/text.h"
#include "workers/run_report.h"

enum {
    LONGEST_RULE = 2000,
    LONGEST_TICKET = 1000,
    LOG_OVERLAP = 8192, /* A match in a log may be this long. */
    BATCH = 500,
    QUOTE_WIDTH = 80,
};

STRUCT_TYPE(RuleMatchCount, rule_match_count, FIELD(RuleMatchCount, id, .as_id = true),
            FIELD(RuleMatchCount, title),
            ENUM_FIELD(RuleMatchCount, state, cluster_state_name, CLUSTER_STATE_COUNT),
            FIELD(RuleMatchCount, matched), FIELD(RuleMatchCount, failures));

STRUCT_TYPE(AddedRule, added_rule,
            STRUCT_FIELD(AddedRule, edit, ClusterEdit, cluster_edit_type, .flat = true),
            FIELD(AddedRule, rule, .as_id = true),
            LIST_FIELD(AddedRule, matches, rule_match_count_type));

STRUCT_TYPE(StoredRule, stored_rule, FIELD(StoredRule, id, .as_id = true), FIELD(StoredRule, text),
            FIELD(StoredRule, is_pattern),
            ENUM_FIELD(StoredRule, state, cluster_state_name, CLUSTER_STATE_COUNT),
            FIELD(StoredRule, ticket), FIELD(StoredRule, clusters), FIELD(StoredRule, failures));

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

/* What rules need of a stored failure. They see the run's log only if the run had no other
 * failure. */
#define CANDIDATE                                                                                  \
    "SELECT f.id, e.json AS evidence, json_extract(s.json, '$.title') AS title,"                   \
    " (SELECT hash FROM artifacts a WHERE a.run_id = f.run_id AND kind = ?1 AND NOT EXISTS"        \
    "  (SELECT 1 FROM failures g WHERE g.run_id = f.run_id AND g.id != f.id)) AS log"              \
    " FROM failures f JOIN evidence e ON e.id = evidence_id"                                       \
    " JOIN signatures s ON s.id = signature_id"

typedef struct {
    FailureId id;
    char *evidence; /* JSON. */
    char *title;
    char *log; /* Its hash. */
} RuleCandidate;
DECLARE_STRUCT_TYPE(RuleCandidate, rule_candidate)
STRUCT_TYPE(RuleCandidate, rule_candidate, FIELD(RuleCandidate, id), FIELD(RuleCandidate, evidence),
            FIELD(RuleCandidate, title), FIELD(RuleCandidate, log));

static bool candidate_matches(Store *store, const Pattern *pattern, const RuleCandidate *candidate)
{
    g_autoptr(json_t) json = json_parse(candidate->evidence, strlen(candidate->evidence), NULL);
    g_autoptr(Evidence) evidence = evidence_from_json(json);
    Hash log;
    return known_rule_matches(pattern, evidence, candidate->title ?: "") ||
           (hash_parse(candidate->log ?: "", &log) && log_matches(store, pattern, &log));
}

bool store_known_check_run(Store *store, RunId run, GError **error)
{
    Txn *txn = txn_read(store);
    g_autoptr(GPtrArray) rules = known_rules_active(txn);
    g_autoptr(GPtrArray) candidates =
        rules->len ? txn_structs(txn, &rule_candidate_type, CANDIDATE " WHERE f.run_id = ?2",
                                 ARTIFACT_LOG, run)
                   : g_ptr_array_new();
    bool ok = txn_end(txn, error);
    each_in (const RuleCandidate, candidate, candidates) {
        each_in (const ActiveRule, rule, rules) {
            if (!ok || !candidate_matches(store, rule->pattern, candidate))
                continue;
            txn = txn_write(store);
            if (txn_int(txn, "SELECT active FROM known_rules WHERE id = ?", rule->id))
                known_rule_apply(txn, rule->id, candidate->id);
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
    g_autoptr(Pattern) pattern = known_rule_compile(rule->text, rule->is_pattern, error);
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
        g_autoptr(GPtrArray) batch = txn_structs(
            txn, &rule_candidate_type, CANDIDATE " WHERE f.id > ?2 ORDER BY f.id LIMIT ?3",
            ARTIFACT_LOG, last, BATCH);
        if (!txn_end(txn, error) || (cancel_is_set(cancel) && !error_cancelled(error)))
            return NULL;
        each_in (const RuleCandidate, candidate, batch) {
            last = candidate->id;
            if (candidate_matches(store, pattern, candidate))
                json_array_append_new(ids, json_integer(last));
        }
        if (batch->len < BATCH)
            return json_to_text(ids);
        log_progress("Tried %" G_GINT64_FORMAT " failures", tried += BATCH);
    }
    return NULL;
}

static GPtrArray *summarise(Txn *txn, const char *ids)
{
    return txn_structs(
        txn, &rule_match_count_type,
        "SELECT c.id, title, state, count(*) AS matched,"
        " (SELECT sum(count) FROM sightings WHERE cluster_id = c.id) AS failures"
        " FROM json_each(?) JOIN failures f ON f.id = value"
        " JOIN clusters c ON c.id = f.cluster_id GROUP BY c.id ORDER BY matched DESC",
        ids);
}

GPtrArray *store_known_try(Store *store, const KnownRule *rule, Cancel *cancel, GError **error)
{
    g_autofree char *ids = find_matches(store, rule, cancel, error);
    if (!ids)
        return NULL;
    Txn *txn = txn_read(store);
    return txn_end_with_list(txn, summarise(txn, ids), error);
}

AddedRule *store_known_add(Store *store, const KnownRule *rule, Cancel *cancel, GError **error)
{
    g_autofree char *ids = find_matches(store, rule, cancel, error);
    if (!ids)
        return NULL;
    Txn *txn = txn_write(store);
    int64_t twin =
        txn_int(txn, "SELECT id FROM known_rules WHERE active AND (text, is_pattern) = (?, ?)",
                rule->text, rule->is_pattern);
    if (twin)
        txn_refuse(txn, "that is rule %" G_GINT64_FORMAT " already", twin);
    int64_t id =
        txn_int(txn,
                "INSERT INTO known_rules (text, is_pattern, state, ticket)"
                " VALUES (?, ?, ?, ?) RETURNING id",
                rule->text, rule->is_pattern,
                cluster_state_name(rule->ignores ? CLUSTER_IGNORED : CLUSTER_KNOWN), rule->ticket);
    known_rule_switch_on(txn, id, ids);
    g_autoptr(AddedRule) added = g_new0(AddedRule, 1);
    added->rule = id;
    added->matches = summarise(txn, ids);
    g_autofree char *quote = text_one_line(rule->text, QUOTE_WIDTH);
    g_autofree char *text = g_strdup_printf("added rule %" G_GINT64_FORMAT ", \"%s\"", id, quote);
    NewEdit edit = {EDIT_ADD_RULE, 0, 0, text, &rule_undo_type, &(RuleUndo){.rule = id}};
    added->edit = edit_log_end(txn, edit_log_add(txn, &edit), error);
    return added->edit ? g_steal_pointer(&added) : NULL;
}

ClusterEdit *store_known_remove(Store *store, const char *id, GError **error)
{
    Txn *txn = txn_write(store);
    int64_t rule = txn_int(txn, "SELECT id FROM known_rules WHERE id = ? AND active", id);
    if (!rule)
        txn_refuse(txn, "there is no rule '%s'; `farm known` lists them", id);
    g_autofree char *ids = known_rule_switch_off(txn, rule);
    g_autofree char *text = g_strdup_printf("removed rule %" G_GINT64_FORMAT, rule);
    NewEdit edit = {EDIT_REMOVE_RULE, 0, 0, text, &rule_undo_type, &(RuleUndo){rule, ids}};
    return edit_log_end(txn, edit_log_add(txn, &edit), error);
}

GPtrArray *store_known_rules(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *rules = txn_structs(
        txn, &stored_rule_type,
        "SELECT r.id, text, is_pattern, r.state,"
        " r.ticket, count(c.id) AS clusters, coalesce(sum(c.count), 0) AS failures"
        " FROM known_rules r LEFT JOIN clusters c ON c.count > 0 AND c.id IN ("
        "  SELECT r.cluster_id UNION SELECT cluster_id FROM known_marks WHERE rule_id = r.id)"
        " WHERE active GROUP BY r.id");
    return txn_end_with_list(txn, rules, error);
}
