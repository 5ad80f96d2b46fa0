#include "controller/store/recipes.h"

#include "base/list.h"
#include "controller/store/txn.h"
#include "jobs/run.h"

enum {
    MOST_ATTEMPTS = 3,
    CLUSTERS_TO_AIM_AT = 4,
    FAILURES_COMPARED = 1000,
};

/* Moves the items of LIST, which is NULL after ERROR, to INTO. */
static void take_list(Txn *txn, GPtrArray *into, GPtrArray *list, GError **error)
{
    if (list) {
        g_ptr_array_extend_and_steal(into, list);
        return;
    }
    g_prefix_error(error, "a stored recipe is damaged: ");
    txn_fail(txn, g_steal_pointer(error));
}

#define SELECT_RECIPES                                                                             \
    "SELECT failure_id, cell_id, commit_id, seed, plan, hits, runs, deadline, stalls, suspects,"   \
    " not_a_race, fingerprint, timeout_need, plain, unfinished, race, needs_poison FROM recipes"

static Recipe *recipe_from_row(Txn *txn, Rows *row)
{
    g_autoptr(json_t) stalls = rows_parse(row, 8);
    g_autoptr(json_t) suspects = rows_parse(row, 9);
    g_autoptr(json_t) fingerprint = rows_parse(row, 11);
    g_autoptr(json_t) race = rows_parse(row, 15);
    GError *error = NULL;
    Recipe *recipe =
        recipe_new(rows_int(row, 0), rows_int(row, 1), rows_int(row, 2), rows_int(row, 3));
    recipe->plan = rows_bytes(row, 4);
    recipe->hits = (int)rows_int(row, 5);
    recipe->runs = (int)rows_int(row, 6);
    recipe->deadline = rows_int(row, 7);
    recipe->not_a_race = rows_int(row, 10);
    if (json_is_object(fingerprint))
        recipe->fingerprint = struct_from_json(&run_fingerprint_type, fingerprint, NULL);
    recipe->timeout = (TimeoutNeed)rows_int(row, 12);
    recipe->plain = rows_int(row, 13);
    recipe->unfinished = rows_int(row, 14);
    if (json_is_object(race))
        recipe->race = struct_from_json(&race_type, race, NULL);
    recipe->needs_poison = rows_int(row, 16);
    take_list(txn, recipe->stalls, recipe_stalls_from_json(stalls, &error), &error);
    take_list(txn, recipe->suspects, struct_list_from_json(&suspect_type, suspects, &error),
              &error);
    return recipe;
}

/* ROWS are of SELECT_RECIPES. Of equals, the last is taken. NULL if there is none. */
static Recipe *best_recipe(Txn *txn, Rows *rows)
{
    Recipe *best = NULL;
    while (rows_next(rows)) {
        g_autoptr(Recipe) recipe = recipe_from_row(txn, rows);
        if (!best || !recipe_is_better(best, recipe)) {
            recipe_free(best);
            best = g_steal_pointer(&recipe);
        }
    }
    return best;
}

bool store_recipe(Store *store, ClusterId cluster, Recipe **recipe, GError **error)
{
    Txn *txn = txn_read(store);
    *recipe = best_recipe(
        txn,
        txn_rows(txn, SELECT_RECIPES " WHERE cluster_id = ? ORDER BY newest_failure", cluster));
    return txn_end(txn, error);
}

GPtrArray *store_recipes(Store *store, ClusterId cluster, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *recipes = list_new(recipe_free);
    Rows *rows = txn_rows(txn, SELECT_RECIPES " WHERE cluster_id = ? ORDER BY anchor_id", cluster);
    while (rows_next(rows))
        g_ptr_array_add(recipes, recipe_from_row(txn, rows));
    return txn_end_with_list(txn, recipes, error);
}

static char *list_text(const StructType *type, const GPtrArray *list)
{
    g_autoptr(json_t) json = struct_list_to_json(type, list);
    return json_to_text(json);
}

/* NULL if VALUE is. */
static char *struct_text(const StructType *type, const void *value)
{
    g_autoptr(json_t) json = struct_to_json(type, value);
    return value ? json_to_text(json) : NULL;
}

/* In a cluster of several bugs, shrinking one failure can end in a recipe for another. The last
 * failure that it caused shows which. */
static FailureId anchor_of(Txn *txn, const Recipe *recipe)
{
    return txn_int(
               txn,
               "SELECT iif(last.signature_id = f.signature_id, f.id, last.id) FROM failures f"
               " JOIN failures last ON last.cluster_id = f.cluster_id JOIN runs ON runs.id = "
               "last.run_id"
               " WHERE f.id = ? AND cell_id = ? AND commit_id = ? AND purpose = ? AND stalls = ?"
               " ORDER BY last.id DESC LIMIT 1",
               recipe->failure, recipe->cell, recipe->commit, PURPOSE_SHRINK, recipe->plan != NULL)
               ?: recipe->failure;
}

bool store_recipe_offer(Store *store, const Recipe *recipe, GError **error)
{
    Txn *txn = txn_write(store);
    FailureId anchor = anchor_of(txn, recipe);
    g_autoptr(Recipe) old =
        best_recipe(txn, txn_rows(txn, SELECT_RECIPES " WHERE anchor_id = ?", anchor));
    const Recipe *best = old && recipe_is_better(old, recipe) ? old : recipe;
    g_autofree char *stalls = list_text(&recipe_stall_type, best->stalls);
    g_autofree char *suspects = list_text(&suspect_type, best->suspects);
    g_autofree char *fingerprint = struct_text(&run_fingerprint_type, best->fingerprint);
    g_autofree char *race = struct_text(&race_type, best->race);

    txn_run(
        txn,
        "REPLACE INTO recipes (anchor_id, failure_id, cell_id, commit_id, seed, plan, hits, runs,"
        "  deadline, stalls, suspects, not_a_race, fingerprint, timeout_need, plain, unfinished,"
        "  race, needs_poison, cluster_id, attempts, newest_failure)"
        " SELECT ?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, cluster_id,"
        "  1 + coalesce((SELECT attempts FROM recipes WHERE anchor_id = ?1), 0),"
        "  (SELECT max(id) FROM failures) FROM failures WHERE id = ?1",
        anchor, best->failure, best->cell, best->commit, best->seed, best->plan, best->hits,
        best->runs, best->deadline, stalls, suspects, best->not_a_race, fingerprint, best->timeout,
        best->plain, best->unfinished, race, best->needs_poison);
    return txn_end(txn, error);
}

/* A weak or long recipe is tried again when the search has brought a new failure to start from.
 * A cluster with no steered failure comes last, since the search for one may be long and in vain.
 */
bool store_recipe_wanted(Store *store, ClusterId *cluster, GError **error)
{
    Txn *txn = txn_read(store);
    *cluster = txn_int(
        txn,
        "SELECT clusters.id FROM clusters LEFT JOIN (SELECT cluster_id, sum(attempts) AS attempts,"
        "  max(newest_failure) AS newest_failure, max(not_a_race OR NOT unfinished AND"
        "   (fingerprint NOT NULL AND json_extract(fingerprint, '$.inexact') IS NULL"
        "    OR hits >= 3 AND hits * 10 >= runs * 8)"
        "   AND (json_array_length(stalls) <= ?2 OR deadline)) AS good"
        "  FROM recipes GROUP BY cluster_id) ON cluster_id = clusters.id"
        " WHERE state = 'open' AND merged_into IS NULL"
        " AND (attempts IS NULL OR attempts < ?1 AND NOT good)"
        " AND EXISTS (SELECT 1 FROM failures JOIN runs ON runs.id = run_id"
        "  WHERE failures.cluster_id = clusters.id AND failures.id > coalesce(newest_failure, 0)"
        "  AND purpose = ?3 AND engine = ?4 AND job_id IS NOT NULL)"
        " ORDER BY attempts, NOT EXISTS (SELECT 1 FROM failures JOIN runs ON runs.id = run_id"
        "  WHERE failures.cluster_id = clusters.id AND stalls), count LIMIT 1",
        MOST_ATTEMPTS, RECIPE_SHORT, PURPOSE_SEARCH, ENGINE_QEMU_USER);
    return txn_end(txn, error);
}

/* A trace grows with its run's holds, so a small one is quick to shrink. */
bool store_stalled_failure(Store *store, ClusterId cluster, CellId cell, bool untried,
                           FailureId *failure, GError **error)
{
    Txn *txn = txn_read(store);
    *failure = txn_int(
        txn,
        "WITH recent AS (SELECT failures.id, signature_id, commit_id, length(stall_trace) AS size"
        "  FROM failures JOIN runs ON runs.id = run_id JOIN run_stalls USING (run_id)"
        "  WHERE cluster_id = ?1 AND cell_id = ? AND purpose = ? AND stall_trace IS NOT NULL"
        "  ORDER BY failures.id DESC LIMIT ?)"
        " SELECT recent.id FROM recent JOIN signatures ON signatures.id = signature_id"
        " ORDER BY ? AND recent.id <= coalesce("
        "   (SELECT max(newest_failure) FROM recipes WHERE cluster_id = ?1), 0),"
        "  commit_id = (SELECT commit_id FROM recent ORDER BY id DESC LIMIT 1) DESC, detail DESC,"
        "  recent.id IN (SELECT failure_id FROM kept_cores WHERE cluster_id = ?1) DESC,"
        "  size, recent.id DESC LIMIT 1",
        cluster, cell, PURPOSE_SEARCH, FAILURES_COMPARED, untried);
    return txn_end(txn, error);
}

bool store_plain_rate(Store *store, ClusterId cluster, CellId cell, double *rate, GError **error)
{
    Txn *txn = txn_read(store);
    int64_t hits = txn_int(txn,
                           "SELECT count(*) FROM failures JOIN runs ON runs.id = run_id"
                           " WHERE cluster_id = ? AND cell_id = ? AND purpose = ? AND NOT stalls",
                           cluster, cell, PURPOSE_SEARCH);
    int64_t runs = txn_int(txn,
                           "SELECT sum(passed + failed) FROM counts"
                           " WHERE cell_id = ? AND purpose = ? AND NOT stalls",
                           cell, PURPOSE_SEARCH);
    *rate = (double)hits / (double)MAX(runs, MAX(hits, 1));
    return txn_end(txn, error);
}

bool store_search_cpu(Store *store, CellId cell, Micros *cpu, GError **error)
{
    Txn *txn = txn_read(store);
    *cpu = txn_int(txn, "SELECT sum(cpu) FROM counts WHERE cell_id = ? AND purpose = ?", cell,
                   PURPOSE_SEARCH);
    return txn_end(txn, error);
}

bool store_stall_comparison(Store *store, ClusterId cluster, ContingencyTable *table,
                            GError **error)
{
    Txn *txn = txn_read(store);
    Rows *row = txn_rows(
        txn,
        "WITH recent AS (SELECT DISTINCT run_id, cell_id, commit_id, stalls FROM failures"
        "  JOIN runs ON runs.id = run_id WHERE cluster_id = ? ORDER BY failures.id DESC LIMIT ?)"
        " SELECT (SELECT sum(stalls != 0) FROM recent), sum(iif(stalls, passed + failed, 0)),"
        "  (SELECT sum(stalls = 0) FROM recent), sum(iif(stalls, 0, passed + failed))"
        " FROM (SELECT DISTINCT cell_id, commit_id FROM recent) CROSS JOIN counts USING (cell_id, "
        "commit_id)",
        cluster, FAILURES_COMPARED);
    while (rows_next(row))
        *table = (ContingencyTable){rows_int(row, 0), rows_int(row, 1), rows_int(row, 2),
                                    rows_int(row, 3)};
    return txn_end(txn, error);
}

GArray *store_failure_per_setting(Store *store, ClusterId cluster, GError **error)
{
    Txn *txn = txn_read(store);
    /* Failures of a search come first, since the others may be of a job that was varied on purpose.
     * A hunted program is kept only with a core. */
    g_autoptr(GArray) failures = txn_ints(
        txn,
        "SELECT id FROM (SELECT id, arch, config, flavour, row_number() OVER (PARTITION BY arch, "
        "config, flavour"
        "  ORDER BY ran DESC, searched DESC, commit_id DESC, in_cell DESC, has_core DESC, id DESC) "
        "AS place"
        "  FROM (SELECT failures.id, arch, config, flavour, commit_id, job_id NOT NULL AS ran,"
        "   purpose = ?2 AS searched, count(*) OVER (PARTITION BY cell_id) AS in_cell,"
        "   failures.id IN (SELECT failure_id FROM kept_cores) AS has_core"
        "   FROM failures JOIN runs ON runs.id = run_id JOIN cells ON cells.id = cell_id"
        "   WHERE cluster_id = ?1))"
        " WHERE place = 1 ORDER BY arch, config, flavour",
        cluster, PURPOSE_SEARCH);
    return txn_end(txn, error) ? g_steal_pointer(&failures) : NULL;
}

GArray *store_open_failures(Store *store, const char *test, GError **error)
{
    g_autoptr(GArray) failures = g_array_new(false, false, sizeof(FailureId));
    Txn *txn = txn_read(store);
    Rows *rows =
        txn_rows(txn,
                 "SELECT failures.id FROM clusters JOIN failures ON failures.id ="
                 "  (SELECT max(id) FROM failures WHERE cluster_id = clusters.id)"
                 " JOIN runs ON runs.id = run_id JOIN cells ON cells.id = cell_id"
                 " WHERE state = 'open' AND merged_into IS NULL AND (test = ?1 OR job_id IS NULL)"
                 " ORDER BY test = ?1 DESC, job_id IS NULL DESC, iif(job_id IS NULL, -clusters.id, "
                 "count) LIMIT ?",
                 test, CLUSTERS_TO_AIM_AT);
    while (rows_next(rows)) {
        FailureId failure = rows_int(rows, 0);
        g_array_append_val(failures, failure);
    }
    return txn_end(txn, error) ? g_steal_pointer(&failures) : NULL;
}
