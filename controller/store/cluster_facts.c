#include "controller/store/cluster_facts.h"

#include "base/list.h"
#include "controller/store/clusters.h"
#include "controller/store/edits.h"
#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"
#include "triage/signature/similarity.h"

enum {
    RECENT_FAILURES = 10,
    MOST_RELATED = 8,
    MOST_BY_TEST = 3,
    MOST_PER_TERM = 40,
    SIGNATURES_COMPARED = 5,
};

static void put(json_t *into, const char *key, json_t *value)
{
    json_object_set_new(into, key, value ?: json_null());
}

static void describe_sightings(Txn *txn, ClusterId cluster, json_t *into)
{
    json_t *engines = json_array();
    Rows *rows = txn_rows(
        txn,
        "SELECT coalesce(engine_name(engine), 'imported') FROM sightings"
        " WHERE cluster_id = ? GROUP BY engine ORDER BY engine = " SQL_ENGINE_IMPORTED ", engine",
        cluster);
    while (rows_next(rows))
        json_array_append_new(engines, json_text(rows_text(rows, 0)));
    put(into, "engines", engines);
    put(into, "seen",
        txn_object(txn,
                   "SELECT coalesce(sum(count * NOT stalls), 0) AS without_stalls,"
                   " coalesce(sum(count * stalls), 0) AS with_stalls"
                   " FROM sightings WHERE cluster_id = ?",
                   cluster));
    put(into, "signatures",
        txn_json(txn,
                 "SELECT CAST(signature_id AS TEXT) AS id, json ->> 'title' AS title, version,"
                 " json -> 'frames' AS 'frames:json', sum(count) AS count,"
                 " arch_names(sum(DISTINCT 1 << arch)) AS 'archs:json',"
                 " iif(home = ?1, NULL, CAST(home AS TEXT)) AS from_cluster"
                 " FROM sightings JOIN signatures ON signatures.id = signature_id"
                 " WHERE sightings.cluster_id = ?1 GROUP BY signature_id"
                 " ORDER BY sum(count) DESC, signature_id LIMIT ?2",
                 cluster, CLUSTER_MOST_SIGNATURES));
    put(into, "failures",
        txn_json(
            txn,
            "SELECT CAST(failures.id AS TEXT) AS id, CAST(run_id AS TEXT) AS run,"
            " CAST(signature_id AS TEXT) AS signature, finished AS time, test,"
            " case_name AS 'case', arch_name(arch) AS arch, config, nullif(sha, '') AS 'commit',"
            " purpose_name(purpose) AS purpose, stalls AS 'stalls:bool'"
            " FROM failures JOIN runs ON runs.id = run_id JOIN cells ON cells.id = cell_id"
            " JOIN commits ON commits.id = commit_id"
            " WHERE cluster_id = ? ORDER BY failures.id DESC LIMIT ?",
            cluster, RECENT_FAILURES));
}

bool store_cluster_describe(Store *store, ClusterId cluster, json_t *into, GError **error)
{
    Txn *txn = txn_read(store);
    g_autofree char *note = txn_text(txn, "SELECT note FROM clusters WHERE id = ?", cluster);
    put(into, "note", json_text(note));
    describe_sightings(txn, cluster, into);
    put(into, "merged",
        txn_json(txn,
                 "SELECT CAST(id AS TEXT) AS id, title, ticket, note FROM clusters"
                 " WHERE merged_into = ? ORDER BY clusters.id",
                 cluster));
    put(into, "rules",
        txn_json(txn,
                 "SELECT CAST(id AS TEXT) AS id, text FROM known_rules WHERE active AND"
                 " (cluster_id = ?1 OR EXISTS (SELECT 1 FROM known_marks m"
                 "  WHERE rule_id = id AND m.cluster_id = ?1))",
                 cluster));
    g_autoptr(GPtrArray) edits = store_edits(store, cluster, NULL);
    put(into, "edits", struct_list_to_json(&cluster_edit_type, edits));
    g_autoptr(GPtrArray) signatures = store_cluster_signatures(store, cluster, NULL);
    g_auto(GStrv) common = signatures ? signature_common_traits(signatures) : NULL;
    put(into, "common", json_texts((const char *const *)common));
    return txn_end(txn, error);
}

/* Columns 0 to 2 of ROW are a cluster's id, title and count. */
static void add_related(json_t *related, Rows *row, const char *why)
{
    size_t i;
    json_t *earlier;
    json_array_foreach (related, i, earlier)
        if (g_str_equal(json_get_text(earlier, "id"), rows_text(row, 0)))
            return;
    if (why && json_array_size(related) < MOST_RELATED)
        json_array_append_new(related,
                              json_pack("{so so sI so}", "id", json_text(rows_text(row, 0)),
                                        "title", json_text(rows_text(row, 1)), "count",
                                        (json_int_t)rows_int(row, 2), "why", json_text(why)));
}

static void relate_by_terms(Txn *txn, ClusterId cluster, const Signature *signature,
                            json_t *related)
{
    g_autoptr(GPtrArray) terms = signature_terms(signature);
    each_in (const char, term, terms) {
        Rows *rows = txn_rows(txn,
                              "SELECT c.id, title, count, json FROM signature_terms"
                              " JOIN signatures s ON s.id = signature_id"
                              " JOIN clusters c ON c.id = cluster_id"
                              " WHERE term = ? AND c.id != ? AND count > 0 LIMIT ?",
                              term, cluster, MOST_PER_TERM);
        while (rows_next(rows)) {
            g_autoptr(json_t) json = rows_parse(rows, 3);
            g_autoptr(Signature) other = signature_from_json(json);
            g_autofree char *why = signature_relation(signature, other);
            add_related(related, rows, why);
        }
    }
}

/* One stray write crashes a program in many places, which share nothing but the test. */
static void relate_by_test(Txn *txn, ClusterId cluster, json_t *related)
{
    Rows *rows = txn_rows(
        txn,
        "SELECT c.id, c.title, c.count, 'also mostly in ' || theirs.test || ': one corruption?'"
        " FROM clusters us"
        " CROSS JOIN rate_cluster_tests ours ON ours.cluster_id = us.id"
        "  AND ours.failed * 2 > us.count"
        " JOIN rate_cluster_tests theirs ON theirs.test = ours.test"
        " JOIN clusters c ON c.id = theirs.cluster_id AND theirs.failed * 2 > c.count"
        " WHERE us.id = ?1 AND c.id != ?1 AND c.count > 0 AND ?2 IN (us.outcome, c.outcome)"
        " AND us.outcome IN (?2, ?3) AND c.outcome IN (?2, ?3)"
        " ORDER BY abs(c.first_seen - us.first_seen) LIMIT ?4",
        cluster, OUTCOME_CRASH, OUTCOME_ASSERT, MOST_BY_TEST);
    while (rows_next(rows))
        add_related(related, rows, rows_text(rows, 3));
}

bool store_related_describe(Store *store, ClusterId cluster, json_t *into, GError **error)
{
    json_t *related = json_array();
    put(into, "related", related);
    Txn *txn = txn_read(store);
    g_autoptr(GPtrArray) signatures = store_cluster_signatures(store, cluster, NULL);
    for (guint i = 0; signatures && i < MIN(signatures->len, SIGNATURES_COMPARED); i++)
        relate_by_terms(txn, cluster, signatures->pdata[i], related);
    relate_by_test(txn, cluster, related);
    return txn_end(txn, error);
}

bool store_cluster_example(Store *store, ClusterId cluster, FailureId *failure, GError **error)
{
    Txn *txn = txn_read(store);
    *failure = txn_int(txn,
                       "SELECT coalesce("
                       " (SELECT max(failure_id) FROM kept_cores WHERE cluster_id = ?1),"
                       " (SELECT f.id FROM sightings g JOIN signatures s ON s.id = g.signature_id"
                       "  JOIN failures f ON f.id = last_failure AND f.cluster_id = ?1"
                       "  WHERE g.cluster_id = ?1 ORDER BY detail DESC, f.id DESC LIMIT 1),"
                       " (SELECT max(id) FROM failures WHERE cluster_id = ?1))",
                       cluster);
    return txn_end(txn, error);
}
