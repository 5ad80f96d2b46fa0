#include "controller/store/edits.h"

#include "base/error.h"
#include "base/text.h"
#include "controller/store/clusters.h"
#include "controller/store/known.h"

enum {
    MOST_LISTED = 200,
    LONGEST_LINE = 1000,
    LONGEST_NOTE = 64 * 1024,
    QUOTE_WIDTH = 80,
};

static const char *const states[] = {"open", "known", "ignored", "fixed", NULL};

/* An update takes the cluster, the value, and a number that goes with it. */
static const struct {
    const char *kind;
    const char *read;
    const char *update;
} fields[] = {
    [FIELD_TITLE] = {"title", "SELECT title AS value, renamed AS extra FROM clusters WHERE id = ?",
                     "UPDATE clusters SET title = coalesce(?2, title), renamed = ?3 WHERE id = ?1"},
    [FIELD_NOTE] = {"note", "SELECT note AS value FROM clusters WHERE id = ?",
                    "UPDATE clusters SET note = ?2 WHERE id = ?1 AND ?3 NOT NULL"},
    [FIELD_TICKET] = {"ticket", "SELECT ticket AS value FROM clusters WHERE id = ?",
                      "UPDATE clusters SET ticket = ?2 WHERE id = ?1 AND ?3 NOT NULL"},
    [FIELD_STATE] = {"state",
                     "SELECT state AS value, state_changed AS extra FROM clusters WHERE id = ?",
                     "UPDATE clusters SET state = ?2, state_changed = nullif(?3, 0) WHERE id = ?1"},
};

#define EDIT_COLUMNS                                                                               \
    "SELECT CAST(id AS TEXT) AS id, time, kind, CAST(cluster_id AS TEXT) AS cluster, text,"        \
    " undone IS NOT NULL AS 'undone:bool' FROM edits"

static json_t *end_with_record(Txn *txn, int64_t edit, GError **error)
{
    g_autoptr(json_t) record = txn_object(txn, EDIT_COLUMNS " WHERE edits.id = ?", edit);
    return txn_end(txn, error) ? g_steal_pointer(&record) : NULL;
}

json_t *edit_finish(Txn *txn, const char *kind, ClusterId cluster, ClusterId other,
                    const char *text, json_t *before, GError **error)
{
    g_autoptr(json_t) taken = before ?: json_object();
    g_autofree char *json = json_to_text(taken);
    int64_t edit = txn_int(txn,
                           "INSERT INTO edits (time, kind, cluster_id, other_id, text, before)"
                           " VALUES (?, ?, nullif(?, 0), nullif(?, 0), ?, ?) RETURNING id",
                           clock_wall(), kind, cluster, other, text, json);
    return end_with_record(txn, edit, error);
}

/* Another process may have merged it since the caller looked it up. */
static ClusterId current(Txn *txn, ClusterId cluster)
{
    ClusterId root = cluster_root(txn, cluster);
    if (!root)
        cluster_refuse(txn, "there is no cluster %" G_GINT64_FORMAT, cluster);
    return root;
}

bool cluster_state_check(const char *state, GError **error)
{
    if (text_index(state, states, G_N_ELEMENTS(states) - 1) >= 0)
        return true;
    g_autofree char *hint = text_suggest(state, states);
    return error_usage(error, "a cluster is open, known, ignored or fixed, not '%s'%s", state,
                       hint);
}

static bool check_value(ClusterField field, const char *value, GError **error)
{
    if (field == FIELD_STATE)
        return cluster_state_check(value, error);
    int longest = field == FIELD_NOTE ? LONGEST_NOTE : LONGEST_LINE;
    if (strlen(value) > (size_t)longest)
        return error_usage(error, "a %s has at most %d bytes", fields[field].kind, longest);
    return field == FIELD_NOTE || !strpbrk(value, "\r\n") ||
           error_usage(error, "a %s is one line", fields[field].kind);
}

json_t *store_edit_set(Store *store, ClusterId cluster, ClusterField field, const char *value,
                       GError **error)
{
    g_autofree char *valid = g_strstrip(g_utf8_make_valid(value, -1));
    for (char *at = valid; field == FIELD_STATE && *at; at++)
        *at = g_ascii_tolower(*at);
    if (!check_value(field, valid, error))
        return NULL;

    Txn *txn = txn_write(store);
    cluster = current(txn, cluster);
    json_t *before = txn_object(txn, fields[field].read, cluster);
    txn_run(txn, fields[field].update, cluster, *valid ? valid : NULL,
            field == FIELD_STATE ? clock_wall() : *valid != '\0');
    cluster_refresh(txn, cluster);

    g_autofree char *quote = text_one_line(valid, QUOTE_WIDTH);
    g_autofree char *text =
        *valid ? g_strdup_printf("set the %s of cluster %" G_GINT64_FORMAT " to \"%s\"",
                                 fields[field].kind, cluster, quote)
               : g_strdup_printf("cleared the %s of cluster %" G_GINT64_FORMAT, fields[field].kind,
                                 cluster);
    return edit_finish(txn, fields[field].kind, cluster, 0, text, before, error);
}

static void link_cluster(Txn *txn, ClusterId cluster, ClusterId into)
{
    ClusterId holder = cluster_root(txn, cluster);
    txn_run(txn, "UPDATE clusters SET merged_to = nullif(?, 0) WHERE id = ?", into, cluster);
    cluster_settle(txn, holder);
}

json_t *store_edit_merge(Store *store, ClusterId cluster, ClusterId into, GError **error)
{
    Txn *txn = txn_write(store);
    cluster = current(txn, cluster);
    into = current(txn, into);
    if (cluster == into)
        cluster_refuse(txn, "those are one cluster already, %" G_GINT64_FORMAT, into);
    link_cluster(txn, cluster, into);
    g_autofree char *text = g_strdup_printf(
        "merged cluster %" G_GINT64_FORMAT " into %" G_GINT64_FORMAT, cluster, into);
    return edit_finish(txn, "merge", cluster, into, text, NULL, error);
}

/* Gives each of IDS a new HOME by UPDATE, and returns their old ones as FIND gives them. */
static json_t *rehome(Txn *txn, ClusterId cluster, ClusterId home, const char *what,
                      const char *const *ids, const char *find, const char *update)
{
    json_t *homes = json_array();
    for (; ids && *ids; ids++) {
        json_t *old = txn_object(txn, find, *ids, cluster);
        if (!old) {
            cluster_refuse(txn,
                           "cluster %" G_GINT64_FORMAT " has no %s '%s'; `farm show` lists them",
                           cluster, what, *ids);
            break;
        }
        txn_run(txn, update, json_get_int(old, "id"), home);
        json_array_insert_new(homes, 0, old);
    }
    return homes;
}

static const char rehome_signature[] = "UPDATE signatures SET home = ?2 WHERE id = ?1";
static const char pin_failure[] = "INSERT OR REPLACE INTO pins VALUES (?, ?)";

json_t *store_edit_split(Store *store, ClusterId cluster, const char *const *signatures,
                         const char *const *failures, GError **error)
{
    Txn *txn = txn_write(store);
    cluster = current(txn, cluster);
    ClusterId part = txn_int(txn,
                             "INSERT INTO clusters (title, outcome, first_seen, last_seen)"
                             " SELECT title, outcome, first_seen, last_seen FROM clusters"
                             " WHERE id = ? RETURNING id",
                             cluster);
    json_t *before = json_pack(
        "{so so}", "signatures",
        rehome(txn, cluster, part, "signature", signatures,
               "SELECT id, home FROM signatures WHERE id = ? AND cluster_id = ?", rehome_signature),
        "failures",
        rehome(txn, cluster, part, "failure", failures,
               "SELECT id, home FROM failures LEFT JOIN pins ON failure_id = id"
               " WHERE id = ? AND cluster_id = ?",
               pin_failure));
    txn_run(txn, "UPDATE clustering SET epoch = epoch + 1");
    cluster_settle(txn, cluster);
    if (txn_int(txn, "SELECT count(DISTINCT cluster_id) FROM sightings WHERE cluster_id IN (?, ?)",
                cluster, part) < 2)
        cluster_refuse(txn,
                       "a split must move some of cluster %" G_GINT64_FORMAT "'s failures, and"
                       " leave some",
                       cluster);
    g_autofree char *text =
        g_strdup_printf("split cluster %" G_GINT64_FORMAT " from %" G_GINT64_FORMAT, part, cluster);
    return edit_finish(txn, "split", part, cluster, text, before, error);
}

static void undo_split(Txn *txn, ClusterId part, ClusterId source, const json_t *before)
{
    size_t i;
    json_t *old;
    json_array_foreach (json_object_get(before, "signatures"), i, old)
        txn_run(txn, rehome_signature, json_get_int(old, "id"), json_get_int(old, "home"));
    json_array_foreach (json_object_get(before, "failures"), i, old) {
        if (json_get_int(old, "home"))
            txn_run(txn, pin_failure, json_get_int(old, "id"), json_get_int(old, "home"));
        else
            txn_run(txn, "DELETE FROM pins WHERE failure_id = ?", json_get_int(old, "id"));
    }
    txn_run(txn, "UPDATE clustering SET epoch = epoch + 1");
    /* Its id may have been quoted by now, and new signatures may have joined it. */
    link_cluster(txn, part, cluster_root(txn, source) == part ? 0 : source);
}

/* An edit cannot be undone from under a later one that builds on it. */
static int64_t later_edit(Txn *txn, int64_t edit)
{
    return txn_int(txn,
                   "SELECT max(later.id) FROM edits e JOIN edits later ON later.id > e.id"
                   " WHERE e.id = ? AND later.undone IS NULL AND CASE"
                   "  WHEN e.kind = 'split' THEN later.kind IN ('merge', 'split')"
                   "   AND e.cluster_id IN (later.cluster_id, later.other_id)"
                   "  WHEN e.kind LIKE '%rule' THEN later.before ->> 'rule' = e.before ->> 'rule'"
                   "  ELSE later.kind = e.kind AND later.cluster_id = e.cluster_id END",
                   edit);
}

static void undo(Txn *txn, const json_t *edit)
{
    const char *kind = json_get_text(edit, "kind");
    const json_t *before = json_object_get(edit, "before");
    ClusterId cluster = json_get_int(edit, "cluster_id");
    if (g_str_equal(kind, "merge"))
        link_cluster(txn, cluster, 0);
    else if (g_str_equal(kind, "split"))
        undo_split(txn, cluster, json_get_int(edit, "other_id"), before);
    else if (g_str_has_suffix(kind, "rule"))
        known_undo(txn, before);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (!g_str_equal(kind, fields[i].kind))
            continue;
        txn_run(txn, fields[i].update, cluster, json_get_text(before, "value"),
                json_get_int(before, "extra"));
        cluster_refresh(txn, cluster);
    }
}

json_t *store_edit_undo(Store *store, const char *id, GError **error)
{
    Txn *txn = txn_write(store);
    g_autoptr(json_t) edit = txn_object(
        txn,
        "SELECT id, kind, cluster_id, other_id, before AS 'before:json', undone FROM edits"
        " WHERE id = coalesce(?, (SELECT max(id) FROM edits WHERE undone IS NULL))",
        id);
    int64_t number = json_get_int(edit, "id"), later = later_edit(txn, number);
    if (!edit && id)
        cluster_refuse(txn, "there is no edit '%s'; `farm edits` lists them", id);
    else if (!edit)
        cluster_refuse(txn, "there is nothing to undo");
    else if (json_get_int(edit, "undone"))
        cluster_refuse(txn, "edit %s has been undone already", id);
    else if (later)
        cluster_refuse(txn, "edit %" G_GINT64_FORMAT " builds on that one; undo it first", later);
    else
        undo(txn, edit);
    txn_run(txn, "UPDATE edits SET undone = ? WHERE id = ?", clock_wall(), number);
    return end_with_record(txn, number, error);
}

json_t *store_edits(Store *store, ClusterId cluster, GError **error)
{
    Txn *txn = txn_read(store);
    g_autoptr(json_t) list =
        cluster ? txn_json(txn,
                           EDIT_COLUMNS " WHERE cluster_id = ?1 OR other_id = ?1"
                                        " ORDER BY edits.id DESC LIMIT ?2",
                           cluster, MOST_LISTED)
                : txn_json(txn, EDIT_COLUMNS " ORDER BY edits.id DESC LIMIT ?", MOST_LISTED);
    return txn_end(txn, error) ? g_steal_pointer(&list) : NULL;
}
