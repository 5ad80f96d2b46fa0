#include "controller/store/cluster_facts.h"

#include "base/list.h"
#include "controller/store/clusters.h"
#include "controller/store/edits.h"
#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"
#include "triage/signature/similarity.h"

enum {
    RECENT_FAILURES = 10,
    MOST_CANDIDATES = 40, /* For each way in which a cluster can be related. */
    SIGNATURES_COMPARED = 5,
};

DECLARE_STRUCT_TYPE(SeenCounts, seen_counts)
STRUCT_TYPE(SeenCounts, seen_counts, FIELD(SeenCounts, without_stalls),
            FIELD(SeenCounts, with_stalls));

DECLARE_STRUCT_TYPE(ClusterSignature, cluster_signature)
STRUCT_TYPE(ClusterSignature, cluster_signature, FIELD(ClusterSignature, id, .as_id = true),
            FIELD(ClusterSignature, title), FIELD(ClusterSignature, version),
            FIELD(ClusterSignature, frames), FIELD(ClusterSignature, count),
            FIELD(ClusterSignature, follow_ups),
            ENUM_SET_FIELD(ClusterSignature, archs, arch_name, ARCH_COUNT),
            FIELD(ClusterSignature, from_cluster, .as_id = true, .null_if_zero = true));

DECLARE_STRUCT_TYPE(RecentFailure, recent_failure)
STRUCT_TYPE(RecentFailure, recent_failure, FIELD(RecentFailure, id, .as_id = true),
            FIELD(RecentFailure, run, .as_id = true),
            FIELD(RecentFailure, signature, .as_id = true), FIELD(RecentFailure, time),
            FIELD(RecentFailure, test), FIELD(RecentFailure, case_name, .key = "case"),
            ENUM_FIELD(RecentFailure, arch, arch_name, ARCH_COUNT), FIELD(RecentFailure, config),
            FIELD(RecentFailure, commit),
            ENUM_FIELD(RecentFailure, purpose, purpose_name, PURPOSE_COUNT),
            FIELD(RecentFailure, stalls));

DECLARE_STRUCT_TYPE(MergedCluster, merged_cluster)
STRUCT_TYPE(MergedCluster, merged_cluster, FIELD(MergedCluster, id, .as_id = true),
            FIELD(MergedCluster, title), FIELD(MergedCluster, ticket), FIELD(MergedCluster, note));

DECLARE_STRUCT_TYPE(MatchingRule, matching_rule)
STRUCT_TYPE(MatchingRule, matching_rule, FIELD(MatchingRule, id, .as_id = true),
            FIELD(MatchingRule, text));

DECLARE_STRUCT_TYPE(RelatedCluster, related_cluster)
STRUCT_TYPE(RelatedCluster, related_cluster, FIELD(RelatedCluster, id, .as_id = true),
            FIELD(RelatedCluster, title), FIELD(RelatedCluster, count), FIELD(RelatedCluster, why));

STRUCT_TYPE(ClusterFacts, cluster_facts, FIELD(ClusterFacts, note), FIELD(ClusterFacts, engines),
            STRUCT_FIELD(ClusterFacts, seen, SeenCounts, seen_counts_type),
            LIST_FIELD(ClusterFacts, signatures, cluster_signature_type),
            FIELD(ClusterFacts, common), LIST_FIELD(ClusterFacts, failures, recent_failure_type),
            LIST_FIELD(ClusterFacts, merged, merged_cluster_type),
            LIST_FIELD(ClusterFacts, rules, matching_rule_type),
            LIST_FIELD(ClusterFacts, edits, cluster_edit_type),
            LIST_FIELD(ClusterFacts, related, related_cluster_type),
            FIELD(ClusterFacts, related_partial));

static void read_engines(Txn *txn, ClusterId cluster, ClusterFacts *facts)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    Rows *rows =
        txn_rows(txn,
                 "SELECT engine, engine = " SQL_ENGINE_IMPORTED " AS imported FROM sightings"
                 " WHERE cluster_id = ? GROUP BY engine ORDER BY imported, engine",
                 cluster);
    while (rows_next(rows)) {
        bool imported = rows_int(rows, 1);
        g_strv_builder_add(names,
                           imported ? "imported" : engine_kind_name((EngineKind)rows_int(rows, 0)));
        facts->ran_here |= !imported;
    }
    facts->engines = g_strv_builder_end(names);
}

static void read_sightings(Txn *txn, ClusterId cluster, ClusterFacts *facts)
{
    Rows *row = txn_rows(txn,
                         "SELECT sum(count * NOT stalls) AS without_stalls,"
                         " sum(count * stalls) AS with_stalls FROM sightings WHERE cluster_id = ?",
                         cluster);
    while (rows_next(row))
        rows_read(row, &seen_counts_type, &facts->seen);
    facts->signatures = txn_structs(
        txn, &cluster_signature_type,
        "SELECT signature_id AS id, json_extract(json, '$.title') AS title, version,"
        " json_extract(json, '$.frames') AS frames, sum(count * (purpose IN (?2, ?3))) AS count,"
        " sum(count * (purpose NOT IN (?2, ?3))) AS follow_ups,"
        " sum(DISTINCT 1 << arch) AS archs, nullif(home, ?1) AS from_cluster"
        " FROM sightings JOIN signatures ON signatures.id = signature_id"
        " WHERE sightings.cluster_id = ?1 GROUP BY signature_id"
        " ORDER BY 5 DESC, signature_id",
        cluster, PURPOSE_SEARCH, PURPOSE_REPRO);
    facts->failures = txn_structs(
        txn, &recent_failure_type,
        "SELECT failures.id, run_id AS run, signature_id AS signature, finished AS time, test,"
        " case_name, arch, config, nullif(sha, '') AS 'commit', purpose, stalls"
        " FROM failures JOIN runs ON runs.id = run_id JOIN cells ON cells.id = cell_id"
        " JOIN commits ON commits.id = commit_id"
        " WHERE cluster_id = ? ORDER BY failures.id DESC LIMIT ?",
        cluster, RECENT_FAILURES);
}

/* Reads the note, edits, merges and rules. */
static void read_annotations(Txn *txn, ClusterId cluster, ClusterFacts *facts)
{
    facts->note = txn_text(txn, "SELECT note FROM clusters WHERE id = ?", cluster);
    facts->merged = txn_structs(
        txn, &merged_cluster_type,
        "SELECT id, title, ticket, note FROM clusters WHERE merged_into = ? ORDER BY id", cluster);
    facts->rules = txn_structs(txn, &matching_rule_type,
                               "SELECT id, text FROM known_rules WHERE active AND"
                               " (cluster_id = ?1 OR EXISTS (SELECT 1 FROM known_marks m"
                               "  WHERE rule_id = id AND m.cluster_id = ?1))",
                               cluster);
}

/* Columns 0 to 2 of ROW are a cluster's id, title and count. WHY is NULL if it is unrelated. */
static void add_related(GPtrArray *related, Rows *row, const char *why)
{
    each_in (const RelatedCluster, earlier, related)
        if (earlier->id == rows_int(row, 0))
            return;
    if (!why)
        return;
    RelatedCluster *other = struct_list_add(&related_cluster_type, related);
    *other = (RelatedCluster){rows_int(row, 0), g_strdup(rows_text(row, 1)), rows_int(row, 2),
                              g_strdup(why)};
}

/* ROWS is limited to MOST_CANDIDATES + 1, so that one more row tells that some are left out. */
static bool next_candidate(Rows *rows, int taken, ClusterFacts *facts)
{
    if (!rows_next(rows))
        return false;
    facts->related_partial |= taken == MOST_CANDIDATES;
    return true;
}

static void relate_by_terms(Txn *txn, ClusterId cluster, const Signature *signature,
                            ClusterFacts *facts)
{
    g_autoptr(GPtrArray) terms = signature_terms(signature);
    each_in (const char, term, terms) {
        Rows *rows = txn_rows(txn,
                              "SELECT c.id, title, count, json FROM signature_terms"
                              " JOIN signatures s ON s.id = signature_id"
                              " JOIN clusters c ON c.id = cluster_id"
                              " WHERE term = ? AND c.id != ? AND count > 0 LIMIT ?",
                              term, cluster, MOST_CANDIDATES + 1);
        for (int taken = 0; next_candidate(rows, taken, facts); taken++) {
            g_autoptr(json_t) json = rows_parse(rows, 3);
            g_autoptr(Signature) other = signature_from_json(json);
            g_autofree char *why = signature_relation(signature, other);
            add_related(facts->related, rows, why);
        }
    }
}

static void relate_by_last_write(Txn *txn, ClusterId cluster, ClusterFacts *facts)
{
    Rows *rows =
        txn_rows(txn,
                 "SELECT DISTINCT c.id, c.title, c.count, 'the same last write'"
                 " FROM last_writes ours CROSS JOIN failures own ON own.id = ours.failure_id"
                 " JOIN last_writes theirs ON theirs.site = ours.site"
                 " JOIN failures other ON other.id = theirs.failure_id JOIN clusters c ON c.id = "
                 "other.cluster_id"
                 " WHERE own.cluster_id = ?1 AND c.id != ?1 ORDER BY c.id LIMIT ?2",
                 cluster, MOST_CANDIDATES + 1);
    for (int taken = 0; next_candidate(rows, taken, facts); taken++)
        add_related(facts->related, rows, rows_text(rows, 3));
}

/* Memory corruption crashes a program in many places, which share nothing but the test. */
static void relate_by_test(Txn *txn, ClusterId cluster, ClusterFacts *facts)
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
        cluster, OUTCOME_CRASH, OUTCOME_ASSERT, MOST_CANDIDATES + 1);
    for (int taken = 0; next_candidate(rows, taken, facts); taken++)
        add_related(facts->related, rows, rows_text(rows, 3));
}

ClusterFacts *store_cluster_facts(Store *store, ClusterId cluster, GError **error)
{
    g_autoptr(ClusterFacts) facts = g_new0(ClusterFacts, 1);
    g_autoptr(GPtrArray) signatures = store_cluster_signatures(store, cluster, error);
    if (!signatures || !(facts->edits = store_edits(store, cluster, error)))
        return NULL;
    facts->common = signature_common_traits(signatures);
    facts->related = struct_list_new(&related_cluster_type);

    Txn *txn = txn_read(store);
    read_engines(txn, cluster, facts);
    read_sightings(txn, cluster, facts);
    read_annotations(txn, cluster, facts);
    relate_by_last_write(txn, cluster, facts);
    for (guint i = 0; i < MIN(signatures->len, SIGNATURES_COMPARED); i++)
        relate_by_terms(txn, cluster, signatures->pdata[i], facts);
    relate_by_test(txn, cluster, facts);
    facts->related_partial |= signatures->len > SIGNATURES_COMPARED;
    return txn_end(txn, error) ? g_steal_pointer(&facts) : NULL;
}

char *store_commit_sha(Store *store, CommitId commit)
{
    Txn *txn = txn_read(store);
    char *sha = txn_text(txn, "SELECT nullif(sha, '') FROM commits WHERE id = ?", commit);
    txn_end(txn, NULL);
    return sha;
}
