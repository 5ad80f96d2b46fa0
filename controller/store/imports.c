#include "controller/store/imports.h"

#include "controller/store/names.h"
#include "controller/store/txn.h"

bool store_import(Store *store, const Hash *key, const ImportedCell *cell, RunRecord *record,
                  GArray *clusters, bool *is_new, GError **error)
{
    /* The key and the run go in together, so that no crash leaves one without the other. */
    Recorded recorded = {.clusters = clusters};
    Txn *txn = txn_write(store);
    *is_new = txn_run(txn, "INSERT OR IGNORE INTO imports VALUES (?)", (const char *)key->hex);
    if (*is_new)
        record->cell =
            store_cell(store, cell->test, record->arch, cell->config, cell->flavour, NULL);
    if (record->cell && store_record_facts(store, record, &recorded, NULL))
        store_flush(store, NULL);
    return txn_end(txn, error) &&
           store_keep_artifacts(store, recorded.run, record->report, recorded.keep, error);
}
