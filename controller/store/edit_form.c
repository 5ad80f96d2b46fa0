#include "controller/store/edit_form.h"

#include "base/error.h"
#include "base/process.h"
#include "base/units.h"
#include "controller/store/clusters.h"
#include "controller/store/edits.h"
#include "controller/store/txn.h"

/* A browser sends every line's end as CRLF. */
static char *plain_line_ends(const char *text)
{
    GString *plain = g_string_new(text);
    g_string_replace(plain, "\r\n", "\n", 0);
    return g_strstrip(g_strdelimit(g_string_free(plain, false), "\r", '\n'));
}

Hash edit_form_digest(const char *text)
{
    g_autofree char *plain = plain_line_ends(text);
    return hash_bytes(plain, strlen(plain));
}

bool edit_form_changes(const EditForm *form, ClusterField field)
{
    return form->values[field] &&
           g_strcmp0(form->shown[field], edit_form_digest(form->values[field]).hex) != 0;
}

/* Takes RECORD, which is NULL if the edit failed, and gives its cluster. */
static ClusterId cluster_of(ClusterEdit *record, ClusterId otherwise)
{
    g_autoptr(ClusterEdit) taken = record;
    return !taken ? 0 : taken->kind == EDIT_SPLIT && !taken->undone ? taken->cluster : otherwise;
}

static bool set_field(Store *store, Txn *txn, ClusterId cluster, const EditForm *form,
                      ClusterField field, GError **error)
{
    const char *name = edit_kind_name((EditKind)field);
    g_autofree char *value = plain_line_ends(form->values[field]);
    g_autofree char *stored =
        txn_text(txn,
                 "SELECT CASE ? WHEN 'title' THEN title WHEN 'note' THEN note"
                 " WHEN 'ticket' THEN ticket ELSE state END FROM clusters WHERE id = ?",
                 name, cluster);
    if (!form->follow_merges && !g_strcmp0(stored ?: "", value))
        return true;
    if (form->shown[field] && !g_str_equal(form->shown[field], edit_form_digest(stored).hex))
        return error_usage(error, "the %s has been changed since your page was loaded", name);
    return cluster_of(store_edit_set(store, cluster, field, value, error), cluster);
}

static ClusterId apply(Store *store, Txn *txn, const EditForm *form, GError **error)
{
    ClusterId cluster, other;
    if (!store_cluster_find(store, units_id(form->cluster).text, &cluster, error))
        return 0;
    if (cluster != form->cluster && !form->follow_merges)
        return error_usage(error, "cluster %s has been merged into %s since your page was loaded",
                           units_id(form->cluster).text, units_id(cluster).text);
    for (ClusterField field = 0; field <= FIELD_STATE; field++)
        if (edit_form_changes(form, field) && !set_field(store, txn, cluster, form, field, error))
            return 0;
    if (form->undo)
        return cluster_of(store_edit_undo(store, form->undo, error), cluster);
    if (form->signature)
        return cluster_of(store_edit_split(store, cluster, STRINGS(form->signature), NULL, error),
                          cluster);
    if (!form->into)
        return cluster;
    if (!store_cluster_find(store, form->into + strspn(form->into, " #"), &other, error))
        return 0;
    return cluster_of(store_edit_merge(store, cluster, other, error), other);
}

ClusterId store_edit_form(Store *store, const EditForm *form, GError **error)
{
    GError *refusal = NULL;
    Txn *txn = txn_write(store);
    ClusterId next = apply(store, txn, form, &refusal);
    if (refusal)
        txn_fail(txn, refusal);
    return txn_end(txn, error) ? next : 0;
}
