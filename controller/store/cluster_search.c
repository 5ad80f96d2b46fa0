#include "controller/store/cluster_search.h"

#include "base/error.h"
#include "controller/store/txn.h"

enum {
    MOST_WORDS = 63 /* Each has a bit in a pointer. */
};

/* A cluster, a text of its own, and an id that stands for it. */
static const char texts[] =
    "SELECT coalesce(merged_into, id), title || ' ' || ifnull(note, '') || ' ' || ifnull(ticket, "
    "''),"
    "  id FROM clusters"
    " UNION ALL SELECT cluster_id, json_extract(json, '$.title'), NULL FROM signatures"
    " UNION ALL SELECT coalesce(merged_into, c.id), json_extract(before, '$.value'), NULL"
    "  FROM edits JOIN clusters c ON c.id = cluster_id WHERE kind = 'title'"
    " UNION ALL SELECT cluster_id, group_concat(test, ' '), NULL FROM rate_cluster_tests"
    "  WHERE failed > 0 GROUP BY cluster_id"
    " UNION ALL SELECT cluster_id, test, NULL FROM cluster_counts CROSS JOIN cells ON id = cell_id"
    "  WHERE EXISTS (SELECT 1 FROM commits WHERE local)"
    "  AND commit_id IN (SELECT id FROM commits WHERE local) AND failed > 0";

static char *fold(const char *text)
{
    if (g_str_is_ascii(text))
        return g_ascii_strdown(text, -1);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *folded = g_utf8_casefold(valid, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_ALL_COMPOSE);
}

/* A bit for each of WORDS that the row has. */
static gsize words_found(Rows *row, char **words)
{
    g_autofree char *text = fold(rows_text(row, 1) ?: "");
    const char *id = rows_text(row, 2);
    gsize found = 0;
    for (guint i = 0; words[i]; i++)
        if (strstr(text, words[i]) || !g_strcmp0(id, words[i] + (*words[i] == '#')))
            found |= (gsize)1 << i;
    return found;
}

static gboolean differs(G_GNUC_UNUSED void *cluster, void *found, void *all)
{
    return found != all;
}

GHashTable *store_search_clusters(Store *store, const char *words, GError **error)
{
    g_autofree char *folded = fold(words);
    g_auto(GStrv) list = g_regex_split_simple("\\s+", g_strstrip(folded), 0, 0);
    guint count = g_strv_length(list);
    if (count > MOST_WORDS) {
        error_usage(error, "a search has at most %d words", MOST_WORDS);
        return NULL;
    }
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    Txn *txn = txn_read(store);
    for (Rows *rows = txn_rows(txn, texts); rows_next(rows);) {
        void *cluster = GSIZE_TO_POINTER(rows_int(rows, 0));
        gsize earlier = GPOINTER_TO_SIZE(g_hash_table_lookup(found, cluster));
        g_hash_table_insert(found, cluster, GSIZE_TO_POINTER(earlier | words_found(rows, list)));
    }
    g_hash_table_foreach_remove(found, differs, GSIZE_TO_POINTER(((gsize)1 << count) - 1));
    return txn_end(txn, error) ? g_steal_pointer(&found) : NULL;
}
