#include "controller/store/news.h"

#include "controller/store/news_sql.h"
#include "controller/store/txn.h"

/* The alerts from ?1 to ?2 that still matter. */
#define CURRENT_ALERTS                                                                             \
    " FROM alerts a INDEXED BY alerts_by_time CROSS JOIN clusters c ON c.id = cluster_id"          \
    " WHERE time BETWEEN ?1 AND ?2 AND" ALERT_IS_CURRENT

static const NewsKind by_urgency[] = {NEWS_NEW, NEWS_REOPENED, NEWS_REGRESSION, NEWS_CULPRIT,
                                      NEWS_GONE};

News *store_news(Store *store, Micros since, Micros until, int per_kind, GError **error)
{
    News *news = g_new0(News, 1);
    news->items = struct_list_new(&news_item_type);
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(txn, "SELECT kind, count(DISTINCT c.id)" CURRENT_ALERTS " GROUP BY kind",
                          since, until);
    while (rows_next(rows))
        for (NewsKind kind = 0; kind < ALERT_KIND_COUNT; kind++)
            if (g_str_equal(rows_text(rows, 0), news_kind_name(kind)))
                news->counts.of[kind] = rows_int(rows, 1);
    news->counts.worse = txn_int(
        txn, "SELECT count(DISTINCT c.id)" CURRENT_ALERTS " AND " ALERT_HEADING " = 'worse'", since,
        until);
    for (size_t i = 0; i < G_N_ELEMENTS(by_urgency); i++)
        if (news->counts.of[by_urgency[i]])
            g_ptr_array_extend_and_steal(
                news->items, txn_structs(txn, &news_item_type,
                                         "SELECT kind, c.id, title, text, time" CURRENT_ALERTS
                                         " AND kind = ?3 ORDER BY time DESC LIMIT ?4",
                                         since, until, news_kind_name(by_urgency[i]), per_kind));
    return txn_end_with_struct(txn, &news_type, news, error);
}
