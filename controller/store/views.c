#include "controller/store/views.h"

#include "base/error.h"
#include "base/text.h"
#include "controller/store/rate_sql.h"
#include "controller/store/sql_enums.h"

enum {
    MOST_LISTED = 50,
};

json_t *store_view_test(Store *store, const char *test, GError **error)
{
    Txn *txn = txn_read(store);
    json_t *view = txn_object(txn,
                              "SELECT test AS name, max(quarantined) AS 'quarantined:bool',"
                              " count(*) AS cells FROM cells WHERE test = ? GROUP BY test",
                              test);
    if (!view)
        txn_fail(txn,
                 g_error_new(FARM_ERROR, ERROR_NOT_FOUND, "there is no test named '%s'", test));
    json_object_set_new(
        view, "untested",
        txn_json(txn,
                 "SELECT arch_name(arch) AS arch, config, flavour, untested AS reason"
                 " FROM cells WHERE test = ? AND untested IS NOT NULL LIMIT ?",
                 test, MOST_LISTED));
    json_object_set_new(
        view, "cases",
        txn_json(txn,
                 "SELECT name, sum(passed) AS passed, sum(failed) AS failed,"
                 " sum(cases.untested) AS untested"
                 " FROM cells JOIN cases ON cell_id = id WHERE test = ? GROUP BY name"
                 " ORDER BY 3 DESC, name LIMIT ?",
                 test, MOST_LISTED));
    return txn_end_with(txn, view, error);
}
