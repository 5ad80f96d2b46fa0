#include "controller/store/history.h"

#include "base/list.h"
#include "controller/store/names.h"
#include "controller/store/txn.h"

enum {
    RARE_COUNT = 3,
};
static const double quarantine_weight = 0.1;
static const Micros vanished_reminder = 7 * DAY;
static const Micros lately = 30 * DAY;

static guint cell_hash(const void *key)
{
    const Cell *cell = key;
    return g_str_hash(cell->test->name) * 31 + g_str_hash(cell->config->name);
}

static gboolean cell_equal(const void *a, const void *b)
{
    const Cell *first = a;
    const Cell *second = b;
    return g_str_equal(first->test->name, second->test->name) &&
           g_str_equal(first->config->name, second->config->name);
}

/* The history of the cell that ROW's first two columns name; NULL if it is not one of ours. */
static CellHistory *history_of(Rows *row, GHashTable *index)
{
    Test test = {.name = (char *)rows_text(row, 0)};
    Config config = {.name = (char *)rows_text(row, 1)};
    return g_hash_table_lookup(index, &(Cell){.test = &test, .config = &config});
}

static void read_runs(Txn *txn, const Cell *any, CommitId commit, GHashTable *index)
{
    Rows *rows =
        txn_rows(txn,
                 "SELECT test, config, id, runs, passed, wall, spent, commit_id, last_run,"
                 " peak_memory, longest_pass, hangs, cold FROM cells"
                 " LEFT JOIN cell_history ON cell_id = id WHERE +arch = ? AND +flavour = ?",
                 any->arch, any->flavour->name);
    while (rows_next(rows)) {
        CellHistory *history = history_of(rows, index);
        if (!history)
            continue;
        bool same_commit = commit == HISTORY_SAME_COMMIT || rows_int(rows, 7) == commit;
        history->id = rows_int(rows, 2);
        history->scheduled.runs = rows_int(rows, 3);
        history->scheduled.passed = rows_int(rows, 4);
        history->scheduled.wall = rows_int(rows, 5);
        history->scheduled.spent =
            (Micros)(rows_double(rows, 6) * (same_commit ? 1 : TIME_CARRY_OVER));
        history->scheduled.last_run = rows_int(rows, 8);
        history->scheduled.memory = rows_int(rows, 9);
        history->longest_pass = rows_int(rows, 10);
        history->has_hung = rows_int(rows, 11);
        history->cold = rows_int(rows, 12);
    }
}

static void read_discoveries(Txn *txn, const Cell *any, GHashTable *index)
{
    Rows *rows = txn_rows(
        txn,
        "SELECT test, config, state = 'open' AND count <= ?3 AND (stalls AND"
        "  clusters.id NOT IN (SELECT cluster_id FROM recipes WHERE plan IS NOT NULL) OR"
        "  clusters.outcome != ?5 AND clusters.id NOT IN (SELECT cluster_id FROM kept_cores))"
        " FROM clusters CROSS JOIN failures"
        "  ON failures.id = (SELECT min(id) FROM failures WHERE cluster_id = clusters.id)"
        " CROSS JOIN runs ON runs.id = run_id CROSS JOIN cells ON cells.id = cell_id"
        " WHERE arch = ?1 AND flavour = ?2 AND first_seen > ?4 AND state != 'ignored'",
        any->arch, any->flavour->name, RARE_COUNT, clock_wall() - lately, OUTCOME_WRONG_EXIT);
    while (rows_next(rows)) {
        CellHistory *history = history_of(rows, index);
        if (history) {
            history->scheduled.discoveries++;
            history->scheduled.wanted |= rows_int(rows, 2);
        }
    }
}

GArray *store_history(Store *store, const GArray *cells, CommitId commit, GError **error)
{
    g_autoptr(GArray) histories = g_array_sized_new(FALSE, TRUE, sizeof(CellHistory), cells->len);
    g_autoptr(GHashTable) index = g_hash_table_new(cell_hash, cell_equal);

    g_array_set_size(histories, cells->len);
    for (guint i = 0; i < cells->len; i++) {
        Cell *cell = &g_array_index(cells, Cell, i);
        CellHistory *history = &g_array_index(histories, CellHistory, i);
        history->scheduled.test = cell->test;
        history->scheduled.config = cell->config;
        history->scheduled.weight = cell->test->weight * cell->config->weight *
                                    (cell->test->quarantined ? quarantine_weight : 1);
        g_hash_table_insert(index, cell, history);
    }
    Txn *txn = txn_read(store);
    if (cells->len) {
        read_runs(txn, &g_array_index(cells, Cell, 0), commit, index);
        read_discoveries(txn, &g_array_index(cells, Cell, 0), index);
    }
    return txn_end(txn, error) ? g_steal_pointer(&histories) : NULL;
}

bool store_register_cells(Store *store, const GArray *cells, GArray *histories, GError **error)
{
    Txn *txn = txn_write(store);
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = &g_array_index(cells, Cell, i);
        CellHistory *history = &g_array_index(histories, CellHistory, i);
        if (!history->id)
            history->id = store_cell(store, cell->test->name, cell->arch, cell->config->name,
                                     cell->flavour->name, NULL);
        txn_run(txn,
                "UPDATE cells SET quarantined = ?2, planned = ?3,"
                " untested = nullif(untested, test || ' " VANISHED "') WHERE id = ?1",
                history->id, cell->test->quarantined, clock_wall());
    }
    return txn_end(txn, error);
}

GStrv store_expected_tests(Store *store, Variant variant, GError **error)
{
    g_autoptr(GStrvBuilder) tests = g_strv_builder_new();
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(txn,
                          "SELECT DISTINCT test FROM cells"
                          " LEFT JOIN cell_history ON cell_id = cells.id"
                          " WHERE +arch = ? AND +flavour = ? AND planned > 0"
                          " AND (last_run > ? OR untested IS NOT test || ' " VANISHED "')"
                          " AND (cell_id IS NULL OR EXISTS (SELECT 1 FROM counts"
                          "  JOIN commits c ON c.id = counts.commit_id"
                          "  WHERE counts.cell_id = cells.id AND (NOT local OR c.id = ?)))",
                          variant.arch, variant.flavour->name, clock_wall() - vanished_reminder,
                          (CommitId)COMMIT_NONE);
    while (rows_next(rows))
        g_strv_builder_add(tests, rows_text(rows, 0));
    return txn_end(txn, error) ? g_strv_builder_end(tests) : NULL;
}

bool store_set_vanished(Store *store, Variant variant, const GPtrArray *tests, GError **error)
{
    Txn *txn = txn_write(store);
    each_in (const char, test, tests)
        txn_run(txn,
                "UPDATE cells SET planned = ?, untested = test || ' " VANISHED "'"
                " WHERE test = ? AND arch = ? AND flavour = ? AND planned > 0",
                clock_wall(), test, variant.arch, variant.flavour->name);
    return txn_end(txn, error);
}

Micros store_variant_age(Store *store, Variant variant)
{
    Txn *txn = txn_read(store);
    Micros oldest =
        txn_int(txn,
                "SELECT min(coalesce(last_run, 0)) FROM cells"
                " LEFT JOIN cell_history ON cell_id = id WHERE +arch = ? AND +flavour = ?",
                variant.arch, variant.flavour->name);
    txn_end(txn, NULL);
    return oldest;
}

Micros store_build_time(Store *store, Variant variant)
{
    Txn *txn = txn_read(store);
    Micros time =
        txn_int(txn,
                "SELECT avg(time) FROM (SELECT time FROM builds WHERE arch = ? AND flavour = ?"
                " AND problem IS NULL AND time > 0 ORDER BY id DESC LIMIT 5)",
                variant.arch, variant.flavour->name);
    txn_end(txn, NULL);
    return time;
}

bool store_set_cold(Store *store, CellId cell, GError **error)
{
    Txn *txn = txn_write(store);
    txn_run(txn, "UPDATE cell_history SET cold = 1 WHERE cell_id = ?", cell);
    return txn_end(txn, error);
}

GStrv store_passed_commits(Store *store, CellId cell, GError **error)
{
    g_autoptr(GStrvBuilder) shas = g_strv_builder_new();
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(txn,
                          "SELECT sha FROM commits WHERE sha != '' AND folder = '' AND id IN"
                          " (SELECT commit_id FROM counts WHERE cell_id = ? AND passed > 0)"
                          " ORDER BY time DESC, id DESC LIMIT 50",
                          cell);
    while (rows_next(rows))
        g_strv_builder_add(shas, rows_text(rows, 0));
    return txn_end(txn, error) ? g_strv_builder_end(shas) : NULL;
}
