#include "controller/store/cluster_rows.h"

#include "base/hash.h"
#include "base/list.h"
#include "triage/signature/similarity.h"
#include "triage/signature/title.h"

Signature *rows_signature(Rows *rows, int column)
{
    g_autoptr(json_t) json = rows_parse(rows, column);
    return signature_from_json(json);
}

ClusterId cluster_add(Txn *txn, const char *title, Outcome outcome, Micros time)
{
    return txn_int(txn,
                   "INSERT INTO clusters (title, outcome, first_seen, last_seen)"
                   " VALUES (?, ?, ?3, ?3) RETURNING id",
                   title, outcome, time);
}

ClusterId cluster_root(Txn *txn, ClusterId home)
{
    return txn_int(txn, "SELECT coalesce(merged_into, id) FROM clusters WHERE id = ?", home);
}

int64_t cluster_save_signature(Txn *txn, const Signature *signature, ClusterId home)
{
    g_autoptr(json_t) json = signature_to_json(signature);
    g_autofree char *text = json_to_text(json);
    int64_t id = txn_int(txn,
                         "INSERT INTO signatures (key, version, json, detail, home, cluster_id)"
                         " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET version = ?2,"
                         " json = ?3, detail = ?4, home = ?5, cluster_id = ?6 RETURNING id",
                         signature_key(signature), SIGNATURE_VERSION, text,
                         signature_detail(signature), home, cluster_root(txn, home));
    g_autoptr(GPtrArray) terms = signature_terms(signature);
    each_in (const char, term, terms)
        txn_run(txn, "INSERT OR IGNORE INTO signature_terms VALUES (?, ?)", term, id);
    return id;
}

int64_t cluster_save_evidence(Txn *txn, const Evidence *evidence)
{
    g_autoptr(json_t) json = evidence_to_json(evidence);
    g_autofree char *text = json_to_text(json);
    Hash hash = hash_bytes(text, strlen(text));
    int64_t id = txn_int(txn, "SELECT id FROM evidence WHERE hash = ?", (const char *)hash.hex);
    return id ? id
              : txn_int(txn, "INSERT INTO evidence (hash, json) VALUES (?, ?) RETURNING id",
                        (const char *)hash.hex, text);
}

typedef struct {
    Txn *txn;
    ClusterId cluster;
} TitleSearch;

static bool is_title_taken(const char *title, void *data)
{
    const TitleSearch *search = data;
    return txn_int(
        search->txn,
        "SELECT 1 FROM clusters WHERE title = ? AND id != ? AND merged_into IS NULL LIMIT 1", title,
        search->cluster);
}

void cluster_retitle(Txn *txn, ClusterId cluster)
{
    g_autoptr(Signature) best = NULL;
    Rows *rows = txn_rows(txn,
                          "SELECT json FROM signatures JOIN clusters c ON c.id = cluster_id"
                          " WHERE cluster_id = ?1 AND NOT renamed"
                          " ORDER BY home = ?1 DESC, detail DESC, signatures.id LIMIT 1",
                          cluster);
    while (rows_next(rows))
        best = rows_signature(rows, 0);
    g_autofree char *wanted = best ? g_strdup(signature_title(best)) : NULL;
    rows =
        txn_rows(txn, "SELECT title FROM clusters WHERE id = ? AND merged_into IS NULL", cluster);
    bool is_listed = false;
    for (; rows_next(rows); is_listed = true)
        wanted = wanted ?: g_strdup(rows_text(rows, 0));
    if (!is_listed)
        return;
    g_autofree char *title =
        title_make_unique(wanted, best, is_title_taken, &(TitleSearch){txn, cluster});
    txn_run(txn, "UPDATE clusters SET title = ?2 WHERE id = ?1 AND title != ?2", cluster, title);
}

void cluster_refresh(Txn *txn, ClusterId cluster)
{
    txn_run(txn, "DELETE FROM sightings WHERE cluster_id = ? AND count <= 0", cluster);
    txn_run(txn,
            "UPDATE clusters SET (count, archs, first_seen, last_seen) = ("
            " SELECT total(iif(purpose IN (?2, ?3), s.count, 0)), total(DISTINCT 1 << arch),"
            "  coalesce(min(s.first_seen), clusters.first_seen),"
            "  coalesce(max(s.last_seen), clusters.last_seen)"
            " FROM sightings s WHERE cluster_id = ?1) WHERE id = ?1",
            cluster, PURPOSE_SEARCH, PURPOSE_REPRO);
    cluster_retitle(txn, cluster);
}

void cluster_follow_merges(Txn *txn)
{
    txn_run(txn, "UPDATE clusters SET merged_into = NULL WHERE merged_into IS NOT NULL"
                 " AND merged_to IS NULL");
    txn_run(txn, "WITH RECURSIVE chain (id, root) AS ("
                 "  SELECT id, merged_to FROM clusters WHERE merged_to IS NOT NULL UNION"
                 "  SELECT chain.id, merged_to FROM chain JOIN clusters ON clusters.id = root"
                 "  WHERE merged_to IS NOT NULL)"
                 " UPDATE clusters SET merged_into = root FROM chain WHERE chain.id = clusters.id"
                 " AND (SELECT merged_to FROM clusters last WHERE last.id = root) IS NULL");
    txn_run(txn, "UPDATE signatures SET cluster_id = coalesce(merged_into, c.id) FROM clusters c"
                 " WHERE c.id = home AND cluster_id != coalesce(merged_into, c.id)");
}

void cluster_move_failures(Txn *txn, ClusterId cluster)
{
    g_autoptr(GHashTable) touched = g_hash_table_new(NULL, NULL);
    g_hash_table_add(touched, GSIZE_TO_POINTER(cluster));
    Rows *moved = txn_rows(
        txn,
        "UPDATE failures SET cluster_id = goal FROM (SELECT f.id, coalesce("
        "  (SELECT coalesce(merged_into, id) FROM pins JOIN clusters ON id = home"
        "   WHERE failure_id = f.id), s.cluster_id) AS goal"
        "  FROM failures f JOIN signatures s ON s.id = signature_id WHERE f.cluster_id = ?1) AS due"
        " WHERE failures.id = due.id AND goal != ?1 RETURNING cluster_id",
        cluster);
    while (rows_next(moved))
        g_hash_table_add(touched, GSIZE_TO_POINTER(rows_int(moved, 0)));
    g_autoptr(GList) clusters = g_hash_table_get_keys(touched);
    for (const GList *each = clusters; each; each = each->next)
        cluster_refresh(txn, (ClusterId)GPOINTER_TO_SIZE(each->data));
}

void cluster_settle(Txn *txn, ClusterId cluster)
{
    cluster_follow_merges(txn);
    cluster_move_failures(txn, cluster);
}
