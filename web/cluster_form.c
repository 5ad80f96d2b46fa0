#include "web/cluster_form.h"

#include "base/error.h"
#include "controller/report/rates/review.h"

bool cluster_form_read(ClusterId cluster, const json_t *fields, EditForm *form, GError **error)
{
    const char *into = json_get_text(fields, "into");
    *form = (EditForm){.cluster = cluster,
                       .follow_merges = !json_get_text(fields, "page_id"),
                       .into = into && into[strspn(into, " ")] ? into : NULL,
                       .signature = json_get_text(fields, "signature"),
                       .undo = json_get_text(fields, "undo")};
    bool any = form->into || form->signature || form->undo;
    for (ClusterField field = 0; field <= FIELD_STATE; field++) {
        const char *name = edit_kind_name((EditKind)field);
        g_autofree char *shown = g_strconcat("shown_", name, NULL);
        form->values[field] = json_get_text(fields, name);
        form->shown[field] = json_get_text(fields, shown);
        any |= form->values[field] != NULL;
    }
    return any ||
           error_usage(error,
                       "an edit sets title, note, ticket or state, or has into, signature or undo");
}

ClusterId cluster_form_apply(FormMemory *memory, Store *store, const json_t *fields,
                             const EditForm *form, GError **error)
{
    g_autofree char *text = json_dumps(fields, JSON_SORT_KEYS);
    Hash posted = hash_bytes(text, strlen(text));
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&memory->lock);
    if (!form->follow_merges && memory->next && g_str_equal(posted.hex, memory->last.hex))
        return memory->next;
    memory->last = posted;
    memory->next = store_edit_form(store, form, error);
    if (memory->next)
        rates_review_after_edit(store);
    return memory->next;
}
