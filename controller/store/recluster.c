#include "controller/store/recluster.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/store/clusters.h"
#include "triage/signature/from_evidence.h"

enum {
    BATCH = 2000
};

/* The distinct new signatures. They are numbered by their place in `signatures`. */
typedef struct {
    GPtrArray *signatures;
    GHashTable *numbers; /* From a key to its number plus one. */
    GString *signed_as;  /* JSON: [evidence, number] for each piece of evidence. */
    int64_t last_evidence;
} Signing;

/* False when there is no more evidence. */
static bool sign_batch(Txn *txn, Signing *signing)
{
    int count = 0;
    Rows *rows = txn_rows(txn, "SELECT id, json FROM evidence WHERE id > ? ORDER BY id LIMIT ?",
                          signing->last_evidence, BATCH);
    for (; rows_next(rows); count++) {
        g_autoptr(json_t) json = rows_parse(rows, 1);
        g_autoptr(Evidence) evidence = evidence_from_json(json);
        g_autoptr(Signature) signature = signature_new(evidence);
        signing->last_evidence = rows_int(rows, 0);
        if (!signature)
            continue;
        guint number =
            GPOINTER_TO_UINT(g_hash_table_lookup(signing->numbers, signature_key(signature)));
        if (!number) {
            number = signing->signatures->len + 1;
            g_hash_table_insert(signing->numbers, (char *)signature_key(signature),
                                GUINT_TO_POINTER(number));
            g_ptr_array_add(signing->signatures, g_steal_pointer(&signature));
        }
        g_string_append_printf(signing->signed_as, "%s[%" G_GINT64_FORMAT ",%u]",
                               signing->signed_as->len > 1 ? "," : "", signing->last_evidence,
                               number - 1);
    }
    return count == BATCH;
}

static const char make_tables[] =
    "CREATE TEMP TABLE signed (evidence_id INTEGER PRIMARY KEY, number INTEGER);"
    "CREATE TEMP TABLE fresh (number INTEGER PRIMARY KEY, kin INTEGER, home INTEGER, id INTEGER);"
    "CREATE INDEX temp.fresh_by_kin ON fresh (kin)";

/* `kin` is the clusterer's group. An old home is inherited by the kin that has most of its
 * failures.
 */
static const char choose_homes[] =
    "CREATE TEMP TABLE edited AS SELECT id FROM clusters WHERE coalesce(merged_into, id) IN ("
    "  SELECT coalesce(merged_into, id) FROM clusters WHERE state != 'open' OR id IN ("
    "   SELECT cluster_id FROM edits WHERE undone IS NULL"
    "   UNION SELECT other_id FROM edits WHERE undone IS NULL));"
    "CREATE TEMP TABLE votes AS SELECT number, kin, s.home, s.home IN edited AS is_edited,"
    "  count(*) AS n, min(f.id) AS example FROM failures f JOIN signed USING (evidence_id)"
    "  JOIN fresh USING (number) JOIN signatures s ON s.id = signature_id GROUP BY number, s.home;"
    "CREATE INDEX temp.votes_by_number ON votes (number);"
    "CREATE TEMP TABLE heirs AS SELECT home, is_edited, kin, max(n) FROM ("
    "  SELECT home, is_edited, kin, sum(n) AS n FROM votes GROUP BY home, kin) GROUP BY home;"
    "CREATE INDEX temp.heirs_by_kin ON heirs (kin);"
    "DELETE FROM fresh WHERE number NOT IN (SELECT number FROM votes);"
    "UPDATE fresh SET home = coalesce("
    "  (SELECT home FROM votes v WHERE v.number = fresh.number AND is_edited"
    "   ORDER BY n DESC, home LIMIT 1),"
    "  (SELECT home FROM heirs h WHERE h.kin = fresh.kin ORDER BY is_edited DESC, home LIMIT 1));"
    "INSERT OR IGNORE INTO pins SELECT f.id, s.home FROM failures f JOIN signed USING (evidence_id)"
    "  JOIN fresh USING (number) JOIN signatures s ON s.id = signature_id"
    "  WHERE s.home IN edited AND s.home != fresh.home";

/* A cluster whose failures have all joined another comes to stand for it. One that gets a signature
 * back stands for itself again, unless a person merged it. */
static const char relink[] =
    "UPDATE clusters SET merged_to = NULL, merged_into = NULL"
    "  WHERE id IN (SELECT home FROM fresh) AND id NOT IN edited;"
    "UPDATE clusters SET merged_to = (SELECT home FROM fresh WHERE fresh.kin = h.kin)"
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

static void group_signatures(Txn *txn, Signing *signing)
{
    txn_script(txn, make_tables);
    txn_run(txn, "INSERT INTO signed SELECT value ->> 0, value ->> 1 FROM json_each(?)",
            g_string_append_c(signing->signed_as, ']')->str);
    g_autofree ClusterId *kin = clusterer_group(signing->signatures);
    for (guint i = 0; i < signing->signatures->len; i++)
        txn_run(txn, "INSERT INTO fresh (number, kin) VALUES (?, ?)", i, kin[i]);
    txn_script(txn, choose_homes);

    g_autoptr(json_t) homeless =
        txn_json(txn, "SELECT fresh.kin, outcome, finished FROM fresh JOIN votes USING (number)"
                      " JOIN failures f ON f.id = example JOIN runs ON runs.id = run_id"
                      " WHERE fresh.home IS NULL GROUP BY fresh.kin");
    size_t i;
    json_t *row;
    json_array_foreach (homeless, i, row)
        txn_run(txn, "UPDATE fresh SET home = ? WHERE kin = ? AND home IS NULL",
                cluster_add(txn, "", (Outcome)json_get_int(row, "outcome"),
                            json_get_int(row, "finished")),
                json_get_int(row, "kin"));
    txn_script(txn, relink);
}

static json_t *rewrite(Txn *txn, Signing *signing)
{
    group_signatures(txn, signing);
    g_autoptr(json_t) fresh = txn_json(txn, "SELECT number, home FROM fresh");
    size_t i;
    json_t *row;
    json_array_foreach (fresh, i, row) {
        int64_t number = json_get_int(row, "number");
        int64_t id = cluster_save_signature(txn, signing->signatures->pdata[number],
                                            json_get_int(row, "home"));
        txn_run(txn, "UPDATE fresh SET id = ? WHERE number = ?", id, number);
    }
    txn_script(txn, move_failures);
    cluster_follow_merges(txn);
    g_autoptr(json_t) clusters = txn_json(txn, "SELECT id FROM clusters");
    json_array_foreach (clusters, i, row)
        cluster_move_failures(txn, json_get_int(row, "id"));

    json_t *summary = txn_object(
        txn, "SELECT count(*) AS failures, (SELECT count(*) FROM signatures) AS signatures,"
             " coalesce(sum(f.cluster_id != p.cluster_id), 0) AS moved,"
             " count(DISTINCT f.cluster_id) AS clusters FROM failures f JOIN places p USING (id)");
    txn_script(txn, drop_tables);
    return summary;
}

json_t *store_recluster(Store *store, Cancel *cancel, GError **error)
{
    g_autoptr(GPtrArray) signatures = list_new(signature_free);
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) signed_as = g_string_new("[");
    Signing signing = {signatures, numbers, signed_as, 0};

    /* The slow part holds up no writer. What they add meanwhile is signed last, under the lock. */
    for (bool more = true; more;) {
        Txn *txn = txn_read(store);
        more = sign_batch(txn, &signing);
        if (!txn_end(txn, error) || (cancel_is_set(cancel) && !error_cancelled(error)))
            return NULL;
        if (more)
            log_progress("Made %u signatures", signatures->len);
    }
    Txn *txn = txn_write(store);
    while (sign_batch(txn, &signing))
        continue;
    g_autoptr(json_t) summary = rewrite(txn, &signing);
    return txn_end(txn, error) ? g_steal_pointer(&summary) : NULL;
}

bool store_signatures_stale(Store *store, bool *stale, GError **error)
{
    Txn *txn = txn_read(store);
    *stale =
        txn_int(txn, "SELECT version != ? FROM signatures ORDER BY id LIMIT 1", SIGNATURE_VERSION);
    return txn_end(txn, error);
}
