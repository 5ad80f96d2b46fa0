/* The card for triage. It is one form, so that whichever button is pressed, nothing that has been
 * typed is lost. web/cluster_form.c takes it in. */
#include "base/units.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/views/cluster_parts.h"

enum {
    ROWS_SHOWN = 20
};

/* Values are not passed through page_format(), since they must come back exactly as they are. */
static void show_field(Page *page, ClusterField field, const char *stored, ClusterId cluster,
                       const RefusedEdit *refused)
{
    const char *name = edit_kind_name((EditKind)field);
    Hash digest = edit_form_digest(stored);
    bool typed = refused && edit_form_changes(&refused->form, field);
    g_autofree char *value =
        g_utf8_make_valid((typed ? refused->form.values[field] : stored) ?: "", -1);
    html(page, "<input type=\"hidden\" name=\"shown_%s\" value=\"%s\"><label>%s", name, digest.hex,
         name);
    if (field == FIELD_NOTE)
        html(page, "<textarea name=\"note\" rows=\"4\">%s</textarea>", value);
    else
        html(page, "<input name=\"%s\" value=\"%s\">", name, value);
    if (typed && (refused->form.cluster != cluster ||
                  g_strcmp0(refused->form.shown[field], digest.hex) != 0))
        html(page, "<small>Saving replaces cluster %s’s %s, which is now: %s</small>",
             units_id(cluster).text, name, page_format(page, "%s", stored ?: "(empty)"));
    html(page, "</label>");
}

static void show_button(Page *page, const char *name, int64_t id, const char *text)
{
    html(page, "<button class=\"plain small\" name=\"%s\" value=\"%s\">%s</button>", name,
         units_id(id).text, text);
}

static void show_signatures(Page *page, const GPtrArray *signatures, bool can_split)
{
    guint shown = part_limit(page, "signatures", signatures->len, ROWS_SHOWN);
    table_begin(page, "Signature\t>Failures\t>");
    for (guint i = 0; i < shown; i++) {
        const ClusterSignature *signature = signatures->pdata[i];
        g_autofree char *frames = signature->frames ? g_strjoinv(", ", signature->frames) : NULL;
        html(page,
             "<tr><td class=\"cluster\">%s<small>%s</small></td><td class=\"n\">%s</td><td "
             "class=\"n\">",
             page_format(page, "%s", signature->title), page_format(page, "%s", frames ?: ""),
             units_count(signature->count).text);
        if (can_split)
            show_button(page, "signature", signature->id, "Split off");
        html(page, "</td></tr>");
    }
    table_end(page);
}

static void show_edits(Page *page, const GPtrArray *edits)
{
    guint shown = part_limit(page, "edits", edits->len, ROWS_SHOWN);
    table_begin(page, "Edit\t>When\t>");
    for (guint i = 0; i < shown; i++) {
        const ClusterEdit *edit = edits->pdata[i];
        html(page, "<tr><td class=\"cluster\">%s</td><td class=\"n quiet\">",
             page_format(page, "%s", edit->text));
        part_time(page, edit->time);
        html(page, "</td><td class=\"n quiet\">");
        if (edit->undone)
            html(page, "undone");
        else
            show_button(page, "undo", edit->id, "Undo");
        html(page, "</td></tr>");
    }
    table_end(page);
}

static void show_form(Page *page, const ClusterReport *report, const RefusedEdit *refused)
{
    const ClusterSummary *summary = &report->summary;
    g_autofree char *page_id = g_uuid_string_random();
    html(page,
         "<form class=\"triage\" method=\"post\" action=\"/clusters/%s#triage\">"
         "<input type=\"hidden\" name=\"page_id\" value=\"%s\"><div class=\"pairs\">",
         units_id(summary->id).text, page_id);
    show_field(page, FIELD_TITLE, summary->title, summary->id, refused);
    show_field(page, FIELD_TICKET, summary->ticket, summary->id, refused);
    show_field(page, FIELD_NOTE, report->facts->note, summary->id, refused);
    html(page, "<label>Merge into cluster<input name=\"into\" placeholder=\"its id\"></label></div>"
               "<div class=\"filters\"><button>Save</button>");
    for (ClusterState state = 0; state < CLUSTER_STATE_COUNT; state++)
        if (state != summary->state)
            html(page, "<button class=\"plain\" name=\"state\" value=\"%s\">Mark %s</button>",
                 cluster_state_name(state), cluster_state_name(state));
    html(page, "</div>");
    if (report->facts->signatures->len > 1)
        show_signatures(page, report->facts->signatures, true);
    if (report->facts->edits->len)
        show_edits(page, report->facts->edits);
    html(page, "</form>");
}

void cluster_edit_show(Page *page, const ClusterReport *report, const RefusedEdit *refused)
{
    card_begin(page, "wide", "Triage",
               "Every button saves the fields too. Every edit can be undone.");
    html(page, "<span id=\"triage\"></span>");
    if (refused)
        html(page,
             "<p class=\"warning\" role=\"alert\">Nothing was saved: %s. What you wrote is still "
             "below.</p>",
             page_format(page, "%s", refused->why));
    if (page_context(page)->signed_in) {
        show_form(page, report, refused);
    } else {
        part_sign_in(page, "Edits need the token.");
        if (report->facts->signatures->len > 1)
            show_signatures(page, report->facts->signatures, false);
    }
    card_end(page);
}
