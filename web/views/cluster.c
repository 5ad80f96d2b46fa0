#include "controller/rates/rates.h"
#include "controller/store/clusters.h"
#include "controller/store/views.h"
#include "web/layout.h"
#include "web/views.h"

static json_t *read_cluster(const Question *question, GError **error)
{
    Store *store = question->store;
    g_autoptr(json_t) cluster = store_cluster(store, question->id, error);
    bool read = cluster && rates_describe(store, question->id, cluster, error) &&
                json_put(cluster, "runs", store_view_cluster_runs(store, question->id, error));
    return read ? g_steal_pointer(&cluster) : NULL;
}

static void show_cluster(Page *page, const json_t *cluster)
{
    layout_begin(page, page_text(page, cluster, "title"), "/clusters", false);
    html(page, "<h1>%s</h1>", page_text(page, cluster, "title"));
    part_study(page, json_object_get(cluster, "rates"));
}

const View cluster_view = {read_cluster, show_cluster};
