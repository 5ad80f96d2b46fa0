#include "controller/store/rate_sql.h"

#include "base/list.h"
#include "images/arch.h"

Sql sql_start(const char *text)
{
    return (Sql){g_string_new(text), g_array_new(true, true, sizeof(SqlValue))};
}

void sql_clear(Sql *sql)
{
    g_string_free(sql->text, true);
    g_array_unref(sql->values);
}

void sql_append(Sql *sql, const char *text, const SqlValue *values)
{
    g_string_append(sql->text, text);
    for (; values->type != SQL_END; values++)
        g_array_append_vals(sql->values, values, 1);
}

Rows *sql_rows(Txn *txn, const Sql *sql)
{
    return txn_query(txn, sql->text->str, (const SqlValue *)sql->values->data);
}

static void add_match(Sql *sql, const RateQuery *query, Dimension dimension, const char *value)
{
    static const char *const matches[BY_COUNT] = {
        [BY_COMMIT] = "commit_id IN (SELECT id FROM commits WHERE sha LIKE ? || '%')",
        [BY_TEST] = "test = ?",
        [BY_CONFIG] = "config = ? COLLATE NOCASE",
        [BY_FLAVOUR] = "flavour = ? COLLATE NOCASE",
        [BY_WORKER] = "worker_id IN (SELECT id FROM workers WHERE name = ?)",
    };
    Arch arch;
    if (dimension == BY_ARCH && arch_parse(value, &arch, NULL))
        sql_add(sql, "arch = ?", arch);
    else if (dimension == BY_TEST && !query->exact_test && strpbrk(value, "*?"))
        /* The range lets SQLite use an index. A [ in a test's name is literal, not a character
         * class. */
        sql_add(sql,
                "(test >= substr(?, 1, ?) AND test < substr(?, 1, ?) || char(1114111)"
                " AND test GLOB replace(?, '[', '[[]'))",
                value, g_utf8_strlen(value, (gssize)strcspn(value, "*?")), value,
                g_utf8_strlen(value, (gssize)strcspn(value, "*?")), value);
    else
        sql_add(sql, matches[dimension], value);
}

void sql_add_filters(Sql *sql, const RateQuery *query, unsigned dimensions)
{
    for (Dimension dimension = 0; dimension < BY_COUNT; dimension++) {
        if (!query->filters[dimension] || !(dimensions & 1U << dimension))
            continue;
        const char *joint = " AND (";
        each_in (char, value, query->filters[dimension]) {
            sql_add(sql, joint);
            add_match(sql, query, dimension, value);
            joint = " OR ";
        }
        sql_add(sql, ")");
    }
    if (query->commit && dimensions & 1U << BY_COMMIT)
        sql_add(sql, " AND commit_id = ?", query->commit);
    if (query->first_day && dimensions & 1U << BY_DAY)
        sql_add(sql, " AND day >= ?", query->first_day);
    if (query->last_day && dimensions & 1U << BY_DAY)
        sql_add(sql, " AND day <= ?", query->last_day);
}

unsigned sql_filtered(const RateQuery *query)
{
    unsigned dimensions = query->first_day || query->last_day ? 1U << BY_DAY : 0;
    for (Dimension dimension = 0; dimension < BY_COUNT; dimension++)
        if (query->filters[dimension])
            dimensions |= 1U << dimension;
    return dimensions | (query->commit ? 1U << BY_COMMIT : 0);
}

void sql_add_failing_tests(Sql *sql, const RateQuery *query, int limit)
{
    if (query->cluster) {
        sql_add(sql, "SELECT test FROM rate_cluster_tests WHERE cluster_id = ? AND failed > 0",
                query->cluster);
        sql_add_filters(sql, query, 1U << BY_TEST);
        sql_add(sql, " ORDER BY failed DESC LIMIT ?", limit);
        return;
    }
    if (query->exact_test) {
        sql_add(sql, "SELECT ?", (char *)query->filters[BY_TEST]->pdata[0]);
        return;
    }
    sql_add(sql, "SELECT test FROM (");
    for (int stalls = 0; stalls <= 1; stalls++) {
        sql_add(sql, stalls ? " UNION ALL " : "");
        sql_add(sql,
                "SELECT * FROM (SELECT test, failed FROM rate_tests"
                " WHERE stalls = ? AND failed > 0",
                stalls);
        sql_add_filters(sql, query, 1U << BY_TEST);
        sql_add(sql, " ORDER BY failed DESC LIMIT ?)", limit);
    }
    sql_add(sql, ") GROUP BY test ORDER BY sum(failed) DESC LIMIT ?", limit);
}
