/* Triage from a cluster's page. A form has `undo`, `into`, `signature`, or fields to set. */
#include "base/error.h"
#include "base/list.h"
#include "base/process.h"
#include "base/units.h"
#include "controller/report/rates/review.h"
#include "controller/store/clusters.h"
#include "controller/store/edits.h"
#include "web/layout.h"
#include "web/views.h"
#include "web/views/cluster_parts.h"

static const char *const fields[] = {[FIELD_TITLE] = "title",
                                     [FIELD_NOTE] = "note",
                                     [FIELD_TICKET] = "ticket",
                                     [FIELD_STATE] = "state"};

/* Takes RECORD, which is NULL if the edit failed. */
static bool was_made(ClusterEdit *record)
{
    g_autoptr(ClusterEdit) taken = record;
    return taken != NULL;
}

static bool set_fields(Store *store, ClusterId cluster, const json_t *form, GError **error)
{
    bool any = false;
    for (ClusterField field = 0; field < G_N_ELEMENTS(fields); field++) {
        const char *value = json_get_text(form, fields[field]);
        if (!value)
            continue;
        any = true;
        /* A browser sends a line's end as CRLF. */
        g_autoptr(GString) text = g_string_new(value);
        g_string_replace(text, "\r\n", "\n", 0);
        if (!was_made(store_edit_set(store, cluster, field, text->str, error)))
            return false;
    }
    return any ||
           error_usage(error,
                       "an edit sets title, note, ticket or state, or has into, signature or undo");
}

static bool apply(Store *store, ClusterId *cluster, const json_t *form, GError **error)
{
    g_autofree char *name = g_strdup_printf("%" G_GINT64_FORMAT, *cluster);
    const char *undo = json_get_text(form, "undo");
    const char *into = json_get_text(form, "into");
    const char *signature = json_get_text(form, "signature");
    ClusterId other;
    if (!store_cluster_find(store, name, cluster, error))
        return false;
    if (undo)
        return was_made(store_edit_undo(store, undo, error));
    if (into)
        return store_cluster_find(store, into + strspn(into, " #"), &other, error) &&
               was_made(store_edit_merge(store, *cluster, other, error));
    if (!signature)
        return set_fields(store, *cluster, form, error);
    g_autoptr(ClusterEdit) record =
        store_edit_split(store, *cluster, STRINGS(signature), NULL, error);
    *cluster = record ? record->cluster : 0;
    return record;
}

bool cluster_edit_apply(Store *store, ClusterId *cluster, const json_t *form, GError **error)
{
    if (!apply(store, cluster, form, error))
        return false;
    rates_review_after_edit(store);
    return true;
}

/* Each has a form of its own, so that saving one never overwrites what somebody did to another. */
static void show_field(Page *page, const char *label, const char *name, const char *value,
                       const char *button)
{
    value = page_format(page, "%s", value ?: "");
    html(page, "<form class=\"filters\" method=\"post\"><label class=\"grow\">%s", label);
    if (g_str_equal(name, "note"))
        html(page, "<textarea name=\"note\" rows=\"2\">%s</textarea>", value);
    else
        html(page, "<input name=\"%s\" value=\"%s\">", name, value);
    html(page, "</label><button class=\"plain\">%s</button></form>", button);
}

static void show_button(Page *page, const char *name, const char *value, const char *text)
{
    html(page,
         "<form method=\"post\"><button class=\"plain small\" name=\"%s\" "
         "value=\"%s\">%s</button></form>",
         name, value, text);
}

static void show_signatures(Page *page, const GPtrArray *signatures)
{
    table_begin(page, "Signature\t>Failures\t>");
    each_in (const ClusterSignature, signature, signatures) {
        g_autofree char *frames = signature->frames ? g_strjoinv(", ", signature->frames) : NULL;
        html(page,
             "<tr><td class=\"cluster\">%s<small>%s</small></td><td class=\"n\">%s</td><td "
             "class=\"n\">",
             page_format(page, "%s", signature->title), page_format(page, "%s", frames ?: ""),
             units_count(signature->count).text);
        show_button(page, "signature", units_id(signature->id).text, "Split off");
        html(page, "</td></tr>");
    }
    table_end(page);
}

static void show_edits(Page *page, const GPtrArray *edits)
{
    table_begin(page, "Edit\t>When\t>");
    each_in (const ClusterEdit, edit, edits) {
        html(page, "<tr><td class=\"cluster\">%s</td><td class=\"n quiet\">",
             page_format(page, "%s", edit->text));
        part_time(page, edit->time);
        html(page, "</td><td class=\"n quiet\">");
        if (edit->undone)
            html(page, "undone");
        else
            show_button(page, "undo", units_id(edit->id).text, "Undo");
        html(page, "</td></tr>");
    }
    table_end(page);
}

void cluster_edit_show(Page *page, const ClusterReport *report)
{
    const ClusterFacts *facts = report->facts;
    card_begin(page, "wide", "Triage", "Every edit can be undone.");
    html(page, "<span id=\"triage\"></span>");
    if (!page_context(page)->signed_in) {
        part_sign_in(page, "Edits need the token.");
        card_end(page);
        return;
    }
    html(page, "<form class=\"filters\" method=\"post\">");
    for (ClusterState state = 0; state < CLUSTER_STATE_COUNT; state++)
        if (state != report->summary.state)
            html(page, "<button name=\"state\" value=\"%s\">Mark %s</button>",
                 cluster_state_name(state), cluster_state_name(state));
    html(page, "</form><div class=\"pairs\">");
    show_field(page, "Title", "title", report->summary.title, "Rename");
    show_field(page, "Ticket", "ticket", report->summary.ticket, "Link");
    show_field(page, "Note", "note", facts->note, "Save");
    show_field(page, "Merge into cluster", "into", "", "Merge");
    html(page, "</div>");
    if (facts->signatures->len > 1)
        show_signatures(page, facts->signatures);
    if (facts->edits->len)
        show_edits(page, facts->edits);
    card_end(page);
}
