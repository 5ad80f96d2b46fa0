#include "controller/store/test_details.h"

#include "base/error.h"
#include "controller/store/txn.h"

STRUCT_TYPE(UntestedCell, untested_cell, ENUM_FIELD(UntestedCell, arch, arch_name, ARCH_COUNT),
            FIELD(UntestedCell, config), FIELD(UntestedCell, flavour), FIELD(UntestedCell, reason));

STRUCT_TYPE(CaseTotals, case_totals, FIELD(CaseTotals, name), FIELD(CaseTotals, passed),
            FIELD(CaseTotals, failed), FIELD(CaseTotals, untested));

STRUCT_TYPE(TestDetails, test_details, FIELD(TestDetails, name), FIELD(TestDetails, quarantined),
            FIELD(TestDetails, cells), LIST_FIELD(TestDetails, untested, untested_cell_type),
            LIST_FIELD(TestDetails, cases, case_totals_type));

TestDetails *store_test_details(Store *store, const char *test, GError **error)
{
    Txn *txn = txn_read(store);
    TestDetails *details = txn_struct(txn, &test_details_type,
                                      "SELECT test AS name, max(quarantined) AS quarantined,"
                                      " count(*) AS cells FROM cells WHERE test = ? GROUP BY test",
                                      test);
    if (details) {
        details->untested = txn_structs(txn, &untested_cell_type,
                                        "SELECT arch, config, flavour, untested AS reason"
                                        " FROM cells WHERE test = ? AND untested IS NOT NULL",
                                        test);
        details->cases =
            txn_structs(txn, &case_totals_type,
                        "SELECT name, sum(passed) AS passed, sum(failed) AS failed,"
                        " sum(cases.untested) AS untested"
                        " FROM cells JOIN cases ON cell_id = id WHERE test = ? GROUP BY name"
                        " ORDER BY 3 DESC, name",
                        test);
    } else {
        txn_fail(txn,
                 g_error_new(FARM_ERROR, ERROR_NOT_FOUND, "there is no test named '%s'", test));
    }
    return txn_end_with_struct(txn, &test_details_type, details, error);
}
