#include "web/folder.h"

#include "base/files.h"
#include "base/resources.h"
#include "web/layout.h"
#include "web/views.h"

static bool write_file(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return files_write(path, text, strlen(text), error);
}

/* Takes PAGE. */
static bool write_page(Page *page, const char *folder, GError **error)
{
    g_autoptr(Page) taken = page;
    const PageContext *context = page_context(taken);
    layout_end(taken);
    return write_file(folder, g_hash_table_lookup(context->files, context->path),
                      page_markup(taken), error);
}

static bool write_cluster(Store *store, PageContext context, const char *path, const char *folder,
                          GError **error)
{
    context.path = path;
    ViewArgs args = {.store = store,
                     .context = &context,
                     .id = g_ascii_strtoll(strrchr(path, '/') + 1, NULL, 10)};
    void *cluster = cluster_view.read(&args, error);
    if (!cluster)
        return false;
    Page *page = page_new(&context);
    cluster_view.show(page, cluster);
    cluster_view.type->free(cluster);
    return write_page(page, folder, error);
}

bool folder_write(Store *store, const NightReport *report, const char *folder, GError **error)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (NightSection section = 0; section < NIGHT_SECTION_COUNT; section++) {
        const GPtrArray *items = report->sections[section];
        for (guint i = 0; i < MIN(items->len, NIGHT_LISTED); i++) {
            const NewsItem *item = items->pdata[i];
            g_hash_table_insert(files, g_strdup_printf("/clusters/%" G_GINT64_FORMAT, item->id),
                                g_strdup_printf("cluster-%" G_GINT64_FORMAT ".html", item->id));
        }
    }
    g_autofree const char **clusters = (const char **)g_hash_table_get_keys_as_array(files, NULL);
    g_hash_table_insert(files, g_strdup("/report"), g_strdup("index.html"));

    PageContext context = {.project = report->project, .path = "/report", .files = files};
    for (const char **path = clusters; *path; path++)
        if (!write_cluster(store, context, *path, folder, error))
            return false;
    Page *index = page_new(&context);
    report_show(index, report);
    return write_page(index, folder, error) &&
           write_file(folder, "style.css", resources_find("web/data/style.css")->data, error) &&
           write_file(folder, "icon.svg", resources_find("web/data/icon.svg")->data, error);
}
