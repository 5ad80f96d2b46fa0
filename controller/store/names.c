#include "controller/store/names.h"

#include "controller/store/txn.h"

CellId store_cell(Store *store, const char *test, Arch arch, const char *config,
                  const char *flavour, GError **error)
{
    Txn *txn = txn_write(store);
    CellId id =
        txn_int(txn, "SELECT id FROM cells WHERE (test, arch, config, flavour) = (?, ?, ?, ?)",
                test, arch, config, flavour);
    if (!id)
        id = txn_int(
            txn, "INSERT INTO cells (test, arch, config, flavour) VALUES (?, ?, ?, ?) RETURNING id",
            test, arch, config, flavour);
    return txn_end(txn, error) ? id : 0;
}

CommitId store_commit(Store *store, const Commit *commit, bool local, GError **error)
{
    Txn *txn = txn_write(store);
    CommitId id = txn_int(txn,
                          "INSERT INTO commits (sha, local, subject, author, time)"
                          " VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
                          " SET local = min(local, excluded.local),"
                          "  subject = coalesce(excluded.subject, subject),"
                          "  author = coalesce(excluded.author, author),"
                          "  time = iif(excluded.subject IS NULL AND time, time, excluded.time)"
                          " RETURNING id",
                          commit->sha, local, commit->subject, commit->author, commit->time);
    return txn_end(txn, error) ? id : 0;
}

CommitId store_local_build(Store *store, const char *folder, GError **error)
{
    Txn *txn = txn_write(store);
    CommitId id = txn_int(txn,
                          "INSERT INTO commits (sha, folder, local, time) VALUES ('', ?, 1, ?)"
                          " ON CONFLICT DO UPDATE SET time = excluded.time RETURNING id",
                          folder, clock_wall());
    return txn_end(txn, error) ? id : 0;
}

STRUCT_TYPE(StoredCell, stored_cell, FIELD(StoredCell, test), FIELD(StoredCell, config),
            FIELD(StoredCell, flavour), FIELD(StoredCell, quarantined));

StoredCell *store_find_cell(Store *store, CellId cell, CommitId commit)
{
    Txn *txn = txn_read(store);
    StoredCell *found = txn_struct(txn, &stored_cell_type,
                                   "SELECT test, config, flavour, quarantined"
                                   " FROM cells, commits WHERE cells.id = ? AND commits.id = ?",
                                   cell, commit);
    return txn_end_with_struct(txn, &stored_cell_type, found, NULL);
}

WorkerId store_worker(Store *store, const char *name, GError **error)
{
    Txn *txn = txn_write(store);
    WorkerId id = txn_int(
        txn,
        "INSERT INTO workers (name) VALUES (?) ON CONFLICT DO UPDATE SET name = name RETURNING id",
        name);
    return txn_end(txn, error) ? id : 0;
}

bool store_branch_tip(Store *store, const Commit *tip, const char *folder, const char *ref,
                      GError **error)
{
    Txn *txn = txn_write(store);
    txn_run(txn, "UPDATE branch SET tip = ?, folder = ?, ref = ?",
            store_commit(store, tip, false, NULL), folder, ref);
    return txn_end(txn, error);
}
