#include "controller/store/clusters.h"

#include "base/error.h"
#include "base/list.h"
#include "controller/store/known.h"
#include "triage/signature/from_evidence.h"
#include "triage/signature/similarity.h"

/* The clusterer, with every signature up to `newest` under its home. */
typedef struct {
    Clusterer *clusterer;
    int64_t epoch;
    int64_t newest;
} Mirror;

static void mirror_free(void *data)
{
    Mirror *mirror = data;
    clusterer_free(mirror->clusterer);
    g_free(mirror);
}

static Signature *signature_in(Rows *rows, int column)
{
    g_autoptr(json_t) json = rows_parse(rows, column);
    return signature_from_json(json);
}

static Clusterer *current_clusterer(Txn *txn)
{
    int64_t epoch = txn_int(txn, "SELECT epoch FROM clustering");
    Mirror *mirror = txn_cache(txn, "clusterer");
    if (!mirror || mirror->epoch != epoch) {
        mirror = g_new(Mirror, 1);
        *mirror = (Mirror){clusterer_new(), epoch, 0};
        txn_set_cache(txn, "clusterer", mirror, mirror_free);
    }
    Rows *rows = txn_rows(txn, "SELECT id, json, home FROM signatures WHERE id > ? ORDER BY id",
                          mirror->newest);
    while (rows_next(rows)) {
        clusterer_add(mirror->clusterer, signature_in(rows, 1), rows_int(rows, 2));
        mirror->newest = rows_int(rows, 0);
    }
    return mirror->clusterer;
}

void cluster_refuse(Txn *txn, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    txn_fail(txn, g_error_new_valist(FARM_ERROR, ERROR_USAGE, format, arguments));
    va_end(arguments);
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

/* A cluster has the title of the signature that tells most, among those that are its own. */
static void retitle(Txn *txn, ClusterId cluster)
{
    txn_run(txn,
            "UPDATE clusters SET title = coalesce((SELECT json ->> 'title' FROM signatures"
            "  WHERE cluster_id = ?1 ORDER BY home = ?1 DESC, detail DESC, id LIMIT 1), title)"
            " WHERE id = ?1 AND NOT renamed",
            cluster);
}

static Placing place_new(Txn *txn, const Signature *signature, const Sighting *sighting)
{
    ClusterId home = clusterer_match(current_clusterer(txn), signature);
    Placing placing = {.is_new = !home};
    if (!home)
        home = cluster_add(txn, signature_title(signature), sighting->outcome, sighting->time);
    placing.signature = cluster_save_signature(txn, signature, home);
    placing.cluster = cluster_root(txn, home);
    if (!placing.is_new)
        retitle(txn, placing.cluster);
    return placing;
}

Placing store_cluster_place(Txn *txn, const Sighting *sighting)
{
    g_autoptr(Signature) signature = signature_new(sighting->evidence);
    Placing placing = {0};
    if (!signature) {
        txn_fail(txn, g_error_new(FARM_ERROR, ERROR_FAILED, "a failure came with no evidence"));
        return placing;
    }
    Rows *known = txn_rows(txn, "SELECT id, cluster_id FROM signatures WHERE key = ?",
                           signature_key(signature));
    while (rows_next(known))
        placing = (Placing){rows_int(known, 0), rows_int(known, 1), false};
    if (!placing.signature)
        placing = place_new(txn, signature, sighting);

    txn_run(txn,
            "UPDATE clusters SET count = count + ?, archs = archs | ?,"
            " first_seen = min(first_seen, ?3), last_seen = max(last_seen, ?3) WHERE id = ?",
            sighting->counted, 1 << sighting->arch, sighting->time, placing.cluster);
    known_check_evidence(txn, sighting->evidence, signature, placing.cluster);
    return placing;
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
    retitle(txn, cluster);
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

bool store_cluster_find(Store *store, const char *id, ClusterId *cluster, GError **error)
{
    Txn *txn = txn_read(store);
    *cluster = txn_int(txn, "SELECT coalesce(merged_into, id) FROM clusters WHERE id = ?",
                       id + (*id == '#'));
    return txn_end(txn, error) &&
           (*cluster ||
            error_usage(error, "there is no cluster '%s'; `farm clusters` lists them", id));
}

#define CLUSTER_COLUMNS                                                                            \
    "SELECT CAST(id AS TEXT) AS id, title, count, arch_names(archs) AS 'archs:json',"              \
    " outcome_name(outcome) AS kind, state, ticket, first_seen, last_seen FROM clusters"

json_t *store_clusters(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    g_autoptr(json_t) list =
        txn_json(txn, CLUSTER_COLUMNS
                 " WHERE merged_into IS NULL AND count > 0 ORDER BY count DESC, clusters.id");
    return txn_end(txn, error) ? g_steal_pointer(&list) : NULL;
}

json_t *store_cluster(Store *store, ClusterId cluster, GError **error)
{
    Txn *txn = txn_read(store);
    g_autoptr(json_t) item = txn_object(txn, CLUSTER_COLUMNS " WHERE clusters.id = ?", cluster);
    if (!txn_end(txn, error))
        return NULL;
    if (!item)
        error_usage(error, "there is no cluster %" G_GINT64_FORMAT, cluster);
    return g_steal_pointer(&item);
}

GPtrArray *store_cluster_signatures(Store *store, ClusterId cluster, GError **error)
{
    g_autoptr(GPtrArray) signatures = list_new(signature_free);
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(
        txn, "SELECT json FROM signatures WHERE cluster_id = ? ORDER BY detail DESC, id LIMIT ?",
        cluster, CLUSTER_MOST_SIGNATURES);
    while (rows_next(rows))
        g_ptr_array_add(signatures, signature_in(rows, 0));
    return txn_end(txn, error) ? g_steal_pointer(&signatures) : NULL;
}
