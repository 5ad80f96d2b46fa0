#include "controller/store/clustering.h"

#include "base/error.h"
#include "controller/store/cluster_rows.h"
#include "controller/store/known_rules.h"
#include "triage/signature/from_evidence.h"

/* The clusterer, which holds every signature up to `newest`, each in the cluster it was first put
 * in. */
typedef struct {
    Clusterer *clusterer;
    int64_t epoch;
    int64_t newest;
} ClustererCache;

static void cache_free(void *data)
{
    ClustererCache *cache = data;
    clusterer_free(cache->clusterer);
    g_free(cache);
}

static Clusterer *current_clusterer(Txn *txn)
{
    int64_t epoch = txn_int(txn, "SELECT epoch FROM clustering");
    ClustererCache *cache = txn_cache(txn, "clusterer");
    if (!cache || cache->epoch != epoch) {
        cache = g_new(ClustererCache, 1);
        *cache = (ClustererCache){clusterer_new(), epoch, 0};
        txn_set_cache(txn, "clusterer", cache, cache_free);
    }
    Rows *rows = txn_rows(txn, "SELECT id, json, home FROM signatures WHERE id > ? ORDER BY id",
                          cache->newest);
    while (rows_next(rows)) {
        clusterer_add(cache->clusterer, rows_signature(rows, 1), rows_int(rows, 2));
        cache->newest = rows_int(rows, 0);
    }
    return cache->clusterer;
}

static Placement place_new(Txn *txn, const Signature *signature, const NewFailure *failure)
{
    ClusterId home = clusterer_match(current_clusterer(txn), signature);
    Placement placement = {.is_new = !home};
    if (!home)
        home = cluster_add(txn, signature_title(signature), failure->outcome, failure->time);
    placement.signature = cluster_save_signature(txn, signature, home);
    placement.cluster = cluster_root(txn, home);
    cluster_retitle(txn, placement.cluster);
    return placement;
}

Placement clustering_place(Txn *txn, const NewFailure *failure)
{
    g_autoptr(Signature) signature = signature_new(failure->evidence);
    Placement placement = {0};
    if (!signature) {
        txn_fail(txn, g_error_new(FARM_ERROR, ERROR_FAILED, "a failure came with no evidence"));
        return placement;
    }
    Rows *known = txn_rows(txn, "SELECT id, cluster_id FROM signatures WHERE key = ?",
                           signature_key(signature));
    while (rows_next(known))
        placement = (Placement){rows_int(known, 0), rows_int(known, 1), false};
    if (!placement.signature)
        placement = place_new(txn, signature, failure);

    txn_run(txn,
            "UPDATE clusters SET count = count + ?, archs = archs | ?,"
            " first_seen = min(first_seen, ?3), last_seen = max(last_seen, ?3) WHERE id = ?",
            failure->counted, 1 << failure->arch, failure->time, placement.cluster);
    known_rules_mark_new(txn, failure->evidence, signature, placement.cluster);
    return placement;
}
