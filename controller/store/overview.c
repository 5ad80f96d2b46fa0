#include "controller/store/overview.h"

#include "controller/store/txn.h"

STRUCT_TYPE(BrokenBuild, broken_build, FIELD(BrokenBuild, commit),
            ENUM_FIELD(BrokenBuild, arch, arch_name, ARCH_COUNT), FIELD(BrokenBuild, flavour));

STRUCT_TYPE(PurposeTotals, purpose_totals,
            ENUM_FIELD(PurposeTotals, purpose, purpose_name, PURPOSE_COUNT),
            FIELD(PurposeTotals, passed), FIELD(PurposeTotals, failed),
            FIELD(PurposeTotals, skipped), FIELD(PurposeTotals, infra), FIELD(PurposeTotals, cpu));

STRUCT_TYPE(FarmFigures, farm_figures, FIELD(FarmFigures, day, .hidden = true),
            FIELD(FarmFigures, last_run, .null_if_zero = true), FIELD(FarmFigures, open_clusters),
            FIELD(FarmFigures, branch_folder, .hidden = true),
            FIELD(FarmFigures, branch_ref, .hidden = true),
            LIST_FIELD(FarmFigures, broken_builds, broken_build_type),
            LIST_FIELD(FarmFigures, totals, purpose_totals_type));

FarmFigures *store_farm_figures(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    FarmFigures *figures = txn_struct(txn, &farm_figures_type,
                                      "SELECT (SELECT max(day) FROM rate_days) AS day,"
                                      " (SELECT max(finished) FROM runs) AS last_run,"
                                      " (SELECT count(*) FROM clusters WHERE state = 'open'"
                                      "   AND merged_into IS NULL AND count > 0) AS open_clusters,"
                                      " (SELECT folder FROM branch) AS branch_folder,"
                                      " (SELECT ref FROM branch) AS branch_ref");
    if (figures) {
        figures->broken_builds = txn_structs(
            txn, &broken_build_type,
            "SELECT sha AS 'commit', arch, flavour"
            " FROM builds JOIN commits c ON c.id = commit_id WHERE problem IS NOT NULL AND c.id ="
            " (SELECT tip FROM branch)");
        figures->totals =
            txn_structs(txn, &purpose_totals_type,
                        "SELECT purpose, passed, failed, skipped, infra, cpu FROM totals");
    }
    return txn_end_with_struct(txn, &farm_figures_type, figures, error);
}
