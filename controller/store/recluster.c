#include "controller/store/recluster.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/store/cluster_rows.h"
#include "controller/store/signature_upgrade.h"
#include "triage/signature/from_evidence.h"

enum {
    BATCH = 2000
};

STRUCT_TYPE(ReclusterResult, recluster_result, FIELD(ReclusterResult, failures),
            FIELD(ReclusterResult, signatures), FIELD(ReclusterResult, moved),
            FIELD(ReclusterResult, clusters));

/* The distinct new signatures. They are numbered by their place in `signatures`. */
typedef struct {
    GPtrArray *signatures;
    GHashTable *numbers; /* From a key to its number plus one. */
    GString *signed_as;  /* JSON: [evidence, number] for each piece of evidence. */
    int64_t last_evidence;
} NewSignatures;

/* False when there is no more evidence. */
static bool sign_batch(Txn *txn, NewSignatures *fresh)
{
    int count = 0;
    Rows *rows = txn_rows(txn, "SELECT id, json FROM evidence WHERE id > ? ORDER BY id LIMIT ?",
                          fresh->last_evidence, BATCH);
    for (; rows_next(rows); count++) {
        g_autoptr(json_t) json = rows_parse(rows, 1);
        g_autoptr(Evidence) evidence = evidence_from_json(json);
        g_autoptr(Signature) signature = signature_new(evidence);
        fresh->last_evidence = rows_int(rows, 0);
        if (!signature)
            continue;
        guint number =
            GPOINTER_TO_UINT(g_hash_table_lookup(fresh->numbers, signature_key(signature)));
        if (!number) {
            number = fresh->signatures->len + 1;
            g_hash_table_insert(fresh->numbers, (char *)signature_key(signature),
                                GUINT_TO_POINTER(number));
            g_ptr_array_add(fresh->signatures, g_steal_pointer(&signature));
        }
        g_string_append_printf(fresh->signed_as, "%s[%" G_GINT64_FORMAT ",%u]",
                               fresh->signed_as->len > 1 ? "," : "", fresh->last_evidence,
                               number - 1);
    }
    return count == BATCH;
}

static const char make_tables[] =
    "CREATE TEMP TABLE signed (evidence_id INTEGER PRIMARY KEY, number INTEGER);"
    "CREATE TEMP TABLE fresh (number INTEGER PRIMARY KEY, group_id INTEGER, home INTEGER, id "
    "INTEGER);"
    "CREATE INDEX temp.fresh_by_group ON fresh (group_id)";

/* `group_id` is the group that the clusterer put a new signature in. Each old cluster is inherited
 * by the group that has most of its failures. */
static const char choose_homes[] =
    "CREATE TEMP TABLE edited AS SELECT id FROM clusters WHERE coalesce(merged_into, id) IN ("
    "  SELECT coalesce(merged_into, id) FROM clusters WHERE state != 'open' OR id IN ("
    "   SELECT cluster_id FROM edits WHERE undone IS NULL"
    "   UNION SELECT other_id FROM edits WHERE undone IS NULL));"
    "CREATE TEMP TABLE votes AS SELECT number, group_id, s.home, s.home IN edited AS is_edited,"
    "  count(*) AS n, min(f.id) AS example FROM failures f JOIN signed USING (evidence_id)"
    "  JOIN fresh USING (number) JOIN signatures s ON s.id = signature_id GROUP BY number, s.home;"
    "CREATE INDEX temp.votes_by_number ON votes (number);"
    "CREATE TEMP TABLE heirs AS SELECT home, is_edited, group_id, max(n) FROM ("
    "  SELECT home, is_edited, group_id, sum(n) AS n FROM votes GROUP BY home, group_id) GROUP BY "
    "home;"
    "CREATE INDEX temp.heirs_by_group ON heirs (group_id);"
    "DELETE FROM fresh WHERE number NOT IN (SELECT number FROM votes);"
    "UPDATE fresh SET home = coalesce("
    "  (SELECT home FROM votes v WHERE v.number = fresh.number AND is_edited"
    "   ORDER BY n DESC, home LIMIT 1),"
    "  (SELECT home FROM heirs h WHERE h.group_id = fresh.group_id ORDER BY is_edited DESC, home "
    "LIMIT 1));"
    "INSERT OR IGNORE INTO pins SELECT f.id, s.home FROM failures f JOIN signed USING (evidence_id)"
    "  JOIN fresh USING (number) JOIN signatures s ON s.id = signature_id"
    "  WHERE s.home IN edited AND s.home != fresh.home";

/* A cluster whose failures have all joined another is merged into that one. It is unmerged if it
 * gets a signature back, unless a person merged it. */
static const char relink[] =
    "UPDATE clusters SET merged_to = NULL, merged_into = NULL"
    "  WHERE id IN (SELECT home FROM fresh) AND id NOT IN edited;"
    "UPDATE clusters SET merged_to = (SELECT home FROM fresh WHERE fresh.group_id = h.group_id)"
    "  FROM heirs h WHERE h.home = clusters.id AND NOT is_edited"
    "  AND h.home NOT IN (SELECT home FROM fresh)";

static const char move_failures[] =
    "UPDATE failures SET signature_id = fresh.id FROM signed JOIN fresh USING (number)"
    "  WHERE signed.evidence_id = failures.evidence_id AND signature_id != fresh.id;"
    "DELETE FROM signatures WHERE id NOT IN (SELECT id FROM fresh) AND id NOT IN ("
    "  SELECT signature_id FROM sightings WHERE count > 0);"
    "DELETE FROM signature_terms WHERE signature_id NOT IN (SELECT id FROM signatures);"
    "UPDATE clustering SET epoch = epoch + 1;"
    "CREATE TEMP TABLE places AS SELECT id, cluster_id FROM failures";

static const char drop_tables[] = "DROP TABLE signed; DROP TABLE fresh; DROP TABLE edited;"
                                  "DROP TABLE votes; DROP TABLE heirs; DROP TABLE places";

/* Starts a cluster for a group that inherited none. */
static void give_new_home(Txn *txn, int64_t group_id)
{
    Outcome outcome = OUTCOME_PASS;
    Micros time = 0;
    Rows *example = txn_rows(txn,
                             "SELECT outcome, finished FROM fresh JOIN votes USING (number)"
                             " JOIN failures f ON f.id = example JOIN runs ON runs.id = run_id"
                             " WHERE fresh.group_id = ? AND fresh.home IS NULL LIMIT 1",
                             group_id);
    while (rows_next(example)) {
        outcome = (Outcome)rows_int(example, 0);
        time = rows_int(example, 1);
    }
    txn_run(txn, "UPDATE fresh SET home = ? WHERE group_id = ? AND home IS NULL",
            cluster_add(txn, "", outcome, time), group_id);
}

static void group_signatures(Txn *txn, NewSignatures *fresh)
{
    txn_script(txn, make_tables);
    txn_run(txn,
            "INSERT INTO signed SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') "
            "FROM json_each(?)",
            g_string_append_c(fresh->signed_as, ']')->str);
    g_autofree ClusterId *group_id = clusterer_group(fresh->signatures);
    for (guint i = 0; i < fresh->signatures->len; i++)
        txn_run(txn, "INSERT INTO fresh (number, group_id) VALUES (?, ?)", i, group_id[i]);
    txn_script(txn, choose_homes);

    g_autoptr(GArray) homeless =
        txn_ints(txn, "SELECT DISTINCT group_id FROM fresh WHERE home IS NULL ORDER BY group_id");
    for (guint i = 0; i < homeless->len; i++)
        give_new_home(txn, g_array_index(homeless, int64_t, i));
    txn_script(txn, relink);
}

static ReclusterResult *rewrite(Txn *txn, NewSignatures *fresh)
{
    group_signatures(txn, fresh);
    for (guint i = 0; i < fresh->signatures->len; i++) {
        ClusterId home = txn_int(txn, "SELECT home FROM fresh WHERE number = ?", i);
        if (home)
            txn_run(txn, "UPDATE fresh SET id = ? WHERE number = ?",
                    cluster_save_signature(txn, fresh->signatures->pdata[i], home), i);
    }
    txn_script(txn, move_failures);
    cluster_follow_merges(txn);
    g_autoptr(GArray) clusters = txn_ints(txn, "SELECT id FROM clusters");
    for (guint i = 0; i < clusters->len; i++)
        cluster_move_failures(txn, g_array_index(clusters, ClusterId, i));

    ReclusterResult *summary = txn_struct(
        txn, &recluster_result_type,
        "SELECT count(*) AS failures, (SELECT count(*) FROM signatures) AS signatures,"
        " coalesce(sum(f.cluster_id != p.cluster_id), 0) AS moved,"
        " count(DISTINCT f.cluster_id) AS clusters FROM failures f JOIN places p USING (id)");
    txn_script(txn, drop_tables);
    return summary;
}

ReclusterResult *store_recluster(Store *store, Cancel *cancel, GError **error)
{
    g_autoptr(GPtrArray) signatures = list_new(signature_free);
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) signed_as = g_string_new("[");
    NewSignatures fresh = {signatures, numbers, signed_as, 0};

    if (!store_upgrade_signatures(store, error))
        return NULL;
    /* Signatures are computed without the write lock. Evidence that arrives meanwhile is done last,
     * with the lock held. */
    for (bool more = true; more;) {
        Txn *txn = txn_read(store);
        more = sign_batch(txn, &fresh);
        if (!txn_end(txn, error) || (cancel_is_set(cancel) && !error_cancelled(error)))
            return NULL;
        if (more)
            log_progress("Made %u signatures", signatures->len);
    }
    Txn *txn = txn_write(store);
    while (sign_batch(txn, &fresh))
        continue;
    return txn_end_with_struct(txn, &recluster_result_type, rewrite(txn, &fresh), error);
}
