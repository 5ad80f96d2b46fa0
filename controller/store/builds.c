#include "controller/store/builds.h"

#include "base/blobs.h"
#include "base/error.h"
#include "controller/store/txn.h"
#include "controller/store/upkeep.h"

STRUCT_TYPE(StoredBuild, stored_build, FIELD(StoredBuild, id), FIELD(StoredBuild, commit),
            FIELD(StoredBuild, subject), FIELD(StoredBuild, local),
            ENUM_FIELD(StoredBuild, arch, arch_name, ARCH_COUNT), FIELD(StoredBuild, flavour),
            FIELD(StoredBuild, finished), FIELD(StoredBuild, time), FIELD(StoredBuild, problem),
            FIELD(StoredBuild, has_log));

bool store_build(Store *store, CommitId commit, Variant variant, const Build *build, bool local,
                 GError **error)
{
    Txn *txn = txn_read(store);
    bool known = txn_int(txn,
                         "SELECT 1 FROM builds"
                         " WHERE (commit_id, arch, flavour) = (?, ?, ?) AND problem IS ?",
                         commit, variant.arch, variant.flavour->name, build->problem);
    if (!txn_end(txn, error))
        return false;
    /* A bisection may build one commit with many revisions of the other repositories. */
    if (known && (build->cached || local))
        return true;

    G_GNUC_UNUSED g_auto(Fd) hold = store_hold_blobs(store);
    Hash log = {0};
    if (build->log && g_file_test(build->log, G_FILE_TEST_EXISTS) &&
        !blobs_put_file(store_blobs(store), build->log, &log, error))
        return false;

    g_autofree char *revisions = build->revisions ? g_strjoinv(" ", build->revisions) : NULL;
    txn = txn_write(store);
    txn_run(txn,
            "INSERT OR REPLACE INTO builds"
            " (commit_id, arch, flavour, finished, time, problem, log, revisions)"
            " VALUES (?, ?, ?, ?, ?, ?, nullif(?, ''), nullif(?, ''))",
            commit, variant.arch, variant.flavour->name, clock_wall(), build->time, build->problem,
            (const char *)log.hex, revisions);
    return txn_end(txn, error);
}

GPtrArray *store_builds(Store *store, int page, int page_size, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *builds = txn_structs(
        txn, &stored_build_type,
        "SELECT b.id, sha AS 'commit', subject, local, arch, flavour, finished, b.time, problem,"
        " log IS NOT NULL AS has_log FROM builds b CROSS JOIN commits c ON c.id = commit_id"
        " ORDER BY b.id DESC LIMIT ? OFFSET ?",
        page_size, (int64_t)page * page_size);
    return txn_end_with_list(txn, builds, error);
}

GStrv store_built_commits(Store *store, Variant variant, bool broken, GError **error)
{
    g_autoptr(GStrvBuilder) shas = g_strv_builder_new();
    Txn *txn = txn_read(store);
    Rows *rows =
        txn_rows(txn,
                 "SELECT sha FROM builds b JOIN commits c ON c.id = commit_id"
                 " WHERE arch = ?1 AND flavour = ?2 AND NOT local AND (problem IS NOT NULL) = ?3"
                 " ORDER BY c.time DESC, c.id DESC LIMIT 50",
                 variant.arch, variant.flavour->name, broken);
    while (rows_next(rows))
        g_strv_builder_add(shas, rows_text(rows, 0));
    return txn_end(txn, error) ? g_strv_builder_end(shas) : NULL;
}

bool store_build_log(Store *store, int64_t build, Hash *log, GError **error)
{
    Txn *txn = txn_read(store);
    g_autofree char *hash = txn_text(txn, "SELECT log FROM builds WHERE id = ?", build);
    return txn_end(txn, error) &&
           ((hash && hash_parse(hash, log)) ||
            error_set(error, ERROR_NOT_FOUND, "no log is kept of that build"));
}
