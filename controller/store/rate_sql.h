/* Puts a RateQuery's filters into SQL. For the files of controller/store/ alone. */
#pragma once

#include "controller/model/rates/query.h"
#include "controller/store/txn.h"

/* A statement being put together. Only fixed text goes into it; all else is bound. */
typedef struct {
    GString *text;
    GArray *values; /* SqlValue */
} Sql;

Sql sql_start(const char *text);
void sql_clear(Sql *sql);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sql, sql_clear)

/* Adds TEXT, and a value for each ? in it. */
#define sql_add(sql, text, ...) sql_append(sql, text, SQL_VALUES(__VA_ARGS__))
void sql_append(Sql *sql, const char *text, const SqlValue *values);
Rows *sql_rows(Txn *txn, const Sql *sql);

/* Adds " AND …" for each of QUERY's filters whose dimension has a bit in DIMENSIONS. */
void sql_add_filters(Sql *sql, const RateQuery *query, unsigned dimensions);

/* A bit for each dimension that QUERY filters by. */
unsigned sql_filtered(const RateQuery *query);

/* Adds a SELECT of the tests that QUERY keeps, those that failed most first, at most LIMIT. */
void sql_add_failing_tests(Sql *sql, const RateQuery *query, int limit);
