/* Chooses the table of sums that a RateQuery reads. For the files of controller/store/ alone. */
#pragma once

#include "controller/store/rate_sql.h"

#define BIT(dimension) (1U << (dimension))
#define DAY_AND_COMMIT (BIT(BY_DAY) | BIT(BY_COMMIT))
#define ALL_DIMENSIONS (BIT(BY_COUNT) - 1)

/* A table of counts, summed over everything but its dimensions. */
typedef struct {
    unsigned dimensions;
    bool unique; /* Has one row for each value of its dimensions. */
    const char *from;
} Rollup;

/* The smallest that has all that QUERY groups and filters by. */
const Rollup *rollup_for(const RateQuery *query);

/* Adds the column of each dimension in BY, each with a comma after it. */
void sql_add_keys(Sql *sql, unsigned by);

/* Adds the WHERE clause, for a rollup that has DIMENSIONS. */
void sql_add_conditions(Sql *sql, const RateQuery *query, bool stalls, unsigned dimensions);

/* Adds what follows FROM: QUERY's rows, with their runs, failed and keys, and a WHERE clause. For a
 * cluster, or a rollup with all dimensions, they have cell_id and engine too. */
void sql_add_rate_source(Sql *sql, const RateQuery *query, bool stalls);
