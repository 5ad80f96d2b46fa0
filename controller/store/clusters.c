#include "controller/store/clusters.h"

#include "base/error.h"

/* The clusterer, with every signature up to `newest`. */
typedef struct {
    Clusterer *clusterer;
    int64_t newest;
} Known;

static void known_free(void *data)
{
    Known *known = data;
    clusterer_free(known->clusterer);
    g_free(known);
}

static Clusterer *current_clusterer(Txn *txn)
{
    Known *known = txn_cache(txn, "clusterer");
    if (!known) {
        known = g_new0(Known, 1);
        known->clusterer = clusterer_new();
        txn_set_cache(txn, "clusterer", known, known_free);
    }
    Rows *rows = txn_rows(
        txn, "SELECT id, json, cluster_id FROM signatures WHERE id > ? ORDER BY id", known->newest);
    while (rows_next(rows)) {
        g_autoptr(json_t) json = rows_parse(rows, 1);
        clusterer_add(known->clusterer, signature_from_json(json), rows_int(rows, 2));
        known->newest = rows_int(rows, 0);
    }
    return known->clusterer;
}

static Placing place_new(Txn *txn, const Signature *signature, const Sighting *sighting)
{
    Placing placing = {.cluster = clusterer_match(current_clusterer(txn), signature)};
    placing.is_new = !placing.cluster;
    if (placing.is_new)
        placing.cluster = txn_int(txn,
                                  "INSERT INTO clusters (title, outcome, first_seen, last_seen)"
                                  " VALUES (?, ?, ?3, ?3) RETURNING id",
                                  signature_title(signature), sighting->outcome, sighting->time);

    g_autoptr(json_t) json = signature_to_json(signature);
    g_autofree char *text = json_to_text(json);
    placing.signature = txn_int(
        txn,
        "INSERT INTO signatures (key, version, json, cluster_id) VALUES (?, ?, ?, ?) RETURNING id",
        signature_key(signature), SIGNATURE_VERSION, text, placing.cluster);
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
    return placing;
}

bool store_cluster_find(Store *store, const char *id, ClusterId *cluster, GError **error)
{
    Txn *txn = txn_read(store);
    *cluster = txn_int(txn, "SELECT coalesce(merged_into, id) FROM clusters WHERE id = ?", id);
    return txn_end(txn, error) &&
           (*cluster ||
            error_usage(error, "there is no cluster '%s'; `farm clusters` lists them", id));
}

#define CLUSTER_COLUMNS                                                                            \
    "SELECT CAST(id AS TEXT) AS id, title, count, arch_names(archs) AS 'archs:json',"              \
    " outcome_name(outcome) AS kind, state, first_seen, last_seen FROM clusters"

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
