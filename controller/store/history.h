/* What earlier runs say about each cell, for the scheduler. */
#pragma once

#include "controller/model/cell_stats.h"
#include "controller/store/store.h"
#include "jobs/project/matrix.h"
#include "jobs/run.h"

typedef struct {
    CellId id;
    CellStats scheduled; /* All but its `data`. */
    Micros longest_pass;
    bool has_hung;
    bool cold;
} CellHistory;

/* In place of a commit that the store may not know. */
enum {
    HISTORY_SAME_COMMIT = 0,
    HISTORY_NEW_COMMIT = -1,
};

/* A CellHistory for each Cell, all of one variant, as they stand for COMMIT. Writes nothing: a cell
 * that has never run has no id. */
GArray *store_history(Store *store, const GArray *cells, CommitId commit, GError **error);

/* Gives the cells without an id one, and records which are in quarantine. */
bool store_register_cells(Store *store, const GArray *cells, GArray *histories, GError **error);

/* Follows a test's name, as the reason why it was not tested. */
#define VANISHED "has vanished: its glob no longer finds it"

/* The tests that earlier searches of the branch had for VARIANT. One that has been reported as
 * vanished is given up a week after its last run, since it may have been deleted on purpose. */
GStrv store_expected_tests(Store *store, Variant variant, GError **error);

/* Makes the cells of TESTS, which are names, part of this night, as not tested. */
bool store_set_vanished(Store *store, Variant variant, const GPtrArray *tests, GError **error);

/* The latest commits on which CELL has passed, newest first. */
GStrv store_passed_commits(Store *store, CellId cell, GError **error);

/* When the variant's most neglected cell last ran; 0 if one never has. */
Micros store_variant_age(Store *store, Variant variant);

/* What its recent builds took; 0 if it has had none. */
Micros store_build_time(Store *store, Variant variant);

/* No more warm starts for this cell. */
bool store_set_cold(Store *store, CellId cell, GError **error);
