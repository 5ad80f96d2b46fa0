#include "controller/store/edits.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "controller/store/cluster_rows.h"
#include "controller/store/edit_log.h"
#include "controller/store/known_rules.h"

enum {
    MOST_LISTED = 200,
    LONGEST_LINE = 1000,
    LONGEST_NOTE = 64 * 1024,
    QUOTE_WIDTH = 80,
};

/* An update takes the cluster, the value, and a number that goes with it. */
static const struct {
    const char *read;
    const char *update;
} fields[] = {
    [FIELD_TITLE] = {"SELECT title AS value, renamed AS extra FROM clusters WHERE id = ?",
                     "UPDATE clusters SET title = coalesce(?2, title), renamed = ?3 WHERE id = ?1"},
    [FIELD_NOTE] = {"SELECT note AS value FROM clusters WHERE id = ?",
                    "UPDATE clusters SET note = ?2 WHERE id = ?1 AND ?3 NOT NULL"},
    [FIELD_TICKET] = {"SELECT ticket AS value FROM clusters WHERE id = ?",
                      "UPDATE clusters SET ticket = ?2 WHERE id = ?1 AND ?3 NOT NULL"},
    [FIELD_STATE] = {"SELECT state AS value, state_changed AS extra FROM clusters WHERE id = ?",
                     "UPDATE clusters SET state = ?2, state_changed = nullif(?3, 0) WHERE id = ?1"},
};

/* Another process may have merged it since the caller looked it up. */
static ClusterId current_cluster(Txn *txn, ClusterId cluster)
{
    ClusterId root = cluster_root(txn, cluster);
    if (!root)
        txn_refuse(txn, "there is no cluster %" G_GINT64_FORMAT, cluster);
    return root;
}

static bool check_value(ClusterField field, const char *value, GError **error)
{
    const char *name = edit_kind_name((EditKind)field);
    ClusterState state;
    if (field == FIELD_STATE)
        return cluster_state_parse(value, &state, error);
    int longest = field == FIELD_NOTE ? LONGEST_NOTE : LONGEST_LINE;
    if (strlen(value) > (size_t)longest)
        return error_usage(error, "a %s has at most %d bytes", name, longest);
    return field == FIELD_NOTE || !strpbrk(value, "\r\n") ||
           error_usage(error, "a %s is one line", name);
}

ClusterEdit *store_edit_set(Store *store, ClusterId cluster, ClusterField field, const char *value,
                            GError **error)
{
    g_autofree char *valid = g_strstrip(g_utf8_make_valid(value, -1));
    for (char *at = valid; field == FIELD_STATE && *at; at++)
        *at = g_ascii_tolower(*at);
    if (!check_value(field, valid, error))
        return NULL;

    Txn *txn = txn_write(store);
    cluster = current_cluster(txn, cluster);
    g_autoptr(FieldUndo) before = txn_struct(txn, &field_undo_type, fields[field].read, cluster);
    txn_run(txn, fields[field].update, cluster, *valid ? valid : NULL,
            field == FIELD_STATE ? clock_wall() : *valid != '\0');
    cluster_refresh(txn, cluster);

    EditKind kind = (EditKind)field;
    g_autofree char *quote = text_one_line(valid, QUOTE_WIDTH);
    g_autofree char *text =
        *valid ? g_strdup_printf("set the %s of cluster %" G_GINT64_FORMAT " to \"%s\"",
                                 edit_kind_name(kind), cluster, quote)
               : g_strdup_printf("cleared the %s of cluster %" G_GINT64_FORMAT,
                                 edit_kind_name(kind), cluster);
    NewEdit edit = {kind, cluster, 0, text, &field_undo_type, before};
    return edit_log_end(txn, edit_log_add(txn, &edit), error);
}

static void link_cluster(Txn *txn, ClusterId cluster, ClusterId into)
{
    ClusterId holder = cluster_root(txn, cluster);
    txn_run(txn, "UPDATE clusters SET merged_to = nullif(?, 0) WHERE id = ?", into, cluster);
    cluster_settle(txn, holder);
}

/* ONE and OTHER have just been split. A bisection from before that counted the failures of both as
 * one bug, so it is dropped. If it named a culprit, it is kept with the bug of that commit. */
static void drop_mixed_bisections(Txn *txn, ClusterId one, ClusterId other)
{
    txn_run(txn,
            "DELETE FROM bisections AS b WHERE cluster_id IN (?1, ?2)"
            " AND json_extract(report, '$.culprit') IS NULL"
            " AND updated > (SELECT coalesce(max(time), 0) FROM edits"
            "  WHERE kind = 'merge' AND undone IS NULL AND other_id IN (?1, ?2))"
            " AND EXISTS (SELECT 1 FROM failures f JOIN runs ON runs.id = run_id"
            "  WHERE f.cluster_id = iif(b.cluster_id = ?1, ?2, ?1) AND cell_id ="
            "   (SELECT cell_id FROM failures JOIN runs ON runs.id = run_id WHERE failures.id = "
            "anchor_id))",
            one, other);
    txn_run(txn,
            "DELETE FROM bisection_counts WHERE bisection_id NOT IN (SELECT id FROM bisections)");
}

/* A state that the merge changed goes back, unless something has changed it again. */
static void undo_merge(Txn *txn, const ClusterEdit *edit)
{
    ClusterId cluster = edit->cluster, holder = cluster_root(txn, cluster);
    txn_run(txn,
            "UPDATE clusters SET state = json_extract(before, '$.value'),"
            " state_changed = nullif(json_extract(before, '$.extra'), 0)"
            " FROM edits WHERE edits.id = ? AND clusters.id = other_id"
            " AND json_extract(before, '$.value') NOT NULL AND state_changed <= time",
            edit->id);
    link_cluster(txn, cluster, 0);
    drop_mixed_bisections(txn, cluster, holder);
}

/* A bug is not fixed while part of it is open or known, so INTO then takes CLUSTER's state. Gives
 * what it had before, or NULL if it is unchanged. */
static FieldUndo *reopen_for(Txn *txn, ClusterId cluster, ClusterId into)
{
    g_autoptr(FieldUndo) before = txn_struct(txn, &field_undo_type, fields[FIELD_STATE].read, into);
    return txn_run(txn,
                   "UPDATE clusters SET state = part.state, state_changed = ?3 FROM clusters part"
                   " WHERE clusters.id = ?1 AND part.id = ?2 AND clusters.state = 'fixed'"
                   " AND part.state IN ('open', 'known')",
                   into, cluster, clock_wall())
               ? g_steal_pointer(&before)
               : NULL;
}

ClusterEdit *store_edit_merge_because(Store *store, ClusterId cluster, ClusterId into,
                                      const char *why, GError **error)
{
    Txn *txn = txn_write(store);
    cluster = current_cluster(txn, cluster);
    into = current_cluster(txn, into);
    if (cluster == into)
        txn_refuse(txn, "those are one cluster already, %" G_GINT64_FORMAT, into);
    g_autoptr(FieldUndo) before = reopen_for(txn, cluster, into);
    link_cluster(txn, cluster, into);
    /* It names the state if that is new to either. */
    g_autofree char *state = txn_text(txn,
                                      "SELECT state FROM clusters WHERE id = ?1 AND (?3 OR state "
                                      "!= (SELECT state FROM clusters WHERE id = ?2))",
                                      into, cluster, before != NULL);
    g_autofree char *text = g_strdup_printf(
        "merged cluster %" G_GINT64_FORMAT " into %" G_GINT64_FORMAT "%s%s%s%s", cluster, into,
        before  ? ", which was fixed and is now "
        : state ? ", which is "
                : "",
        state ?: "", why ? ", because " : "", why ?: "");
    NewEdit edit = {EDIT_MERGE, cluster, into, text, before ? &field_undo_type : NULL, before};
    return edit_log_end(txn, edit_log_add(txn, &edit), error);
}

ClusterEdit *store_edit_merge(Store *store, ClusterId cluster, ClusterId into, GError **error)
{
    return store_edit_merge_because(store, cluster, into, NULL, error);
}

/* Gives each of IDS a new HOME by UPDATE, and returns the OldHomes that FIND gives, last first. */
static GPtrArray *rehome(Txn *txn, ClusterId cluster, ClusterId home, const char *what,
                         const char *const *ids, const char *find, const char *update)
{
    GPtrArray *homes = struct_list_new(&old_home_type);
    for (; ids && *ids; ids++) {
        OldHome *old = txn_struct(txn, &old_home_type, find, *ids, cluster);
        if (!old) {
            txn_refuse(txn, "cluster %" G_GINT64_FORMAT " has no %s '%s'; `farm show` lists them",
                       cluster, what, *ids);
            break;
        }
        txn_run(txn, update, old->id, home);
        g_ptr_array_insert(homes, 0, old);
    }
    return homes;
}

static const char rehome_signature[] = "UPDATE signatures SET home = ?2 WHERE id = ?1";
static const char pin_failure[] = "INSERT OR REPLACE INTO pins VALUES (?, ?)";

ClusterEdit *store_edit_split(Store *store, ClusterId cluster, const char *const *signatures,
                              const char *const *failures, GError **error)
{
    Txn *txn = txn_write(store);
    cluster = current_cluster(txn, cluster);
    ClusterId part = txn_int(txn,
                             "INSERT INTO clusters (title, outcome, first_seen, last_seen)"
                             " SELECT title, outcome, first_seen, last_seen FROM clusters"
                             " WHERE id = ? RETURNING id",
                             cluster);
    g_auto(SplitUndo) before = {0};
    before.signatures =
        rehome(txn, cluster, part, "signature", signatures,
               "SELECT id, home FROM signatures WHERE id = ? AND cluster_id = ?", rehome_signature);
    before.failures = rehome(txn, cluster, part, "failure", failures,
                             "SELECT id, home FROM failures LEFT JOIN pins ON failure_id = id"
                             " WHERE id = ? AND cluster_id = ?",
                             pin_failure);
    txn_run(txn, "UPDATE clustering SET epoch = epoch + 1");
    cluster_settle(txn, cluster);
    drop_mixed_bisections(txn, cluster, part);
    if (txn_int(txn, "SELECT count(DISTINCT cluster_id) FROM sightings WHERE cluster_id IN (?, ?)",
                cluster, part) < 2)
        txn_refuse(txn,
                   "a split must move some of cluster %" G_GINT64_FORMAT "'s failures, and"
                   " leave some",
                   cluster);
    g_autofree char *text =
        g_strdup_printf("split cluster %" G_GINT64_FORMAT " from %" G_GINT64_FORMAT, part, cluster);
    NewEdit edit = {EDIT_SPLIT, part, cluster, text, &split_undo_type, &before};
    return edit_log_end(txn, edit_log_add(txn, &edit), error);
}

static void undo_split(Txn *txn, const ClusterEdit *edit)
{
    g_autoptr(SplitUndo) before = edit_log_undo_record(txn, edit->id, &split_undo_type);
    if (!before)
        return;
    ClusterId part = edit->cluster;
    ClusterId source = txn_int(txn, "SELECT other_id FROM edits WHERE id = ?", edit->id);
    each_in (const OldHome, old, before->signatures)
        txn_run(txn, rehome_signature, old->id, old->home);
    each_in (const OldHome, old, before->failures) {
        if (old->home)
            txn_run(txn, pin_failure, old->id, old->home);
        else
            txn_run(txn, "DELETE FROM pins WHERE failure_id = ?", old->id);
    }
    txn_run(txn, "UPDATE clustering SET epoch = epoch + 1");
    /* Its id may have been quoted by now, and new signatures may have joined it. */
    link_cluster(txn, part, cluster_root(txn, source) == part ? 0 : source);
}

/* An edit cannot be undone while a later one depends on it. */
static int64_t later_edit(Txn *txn, int64_t edit)
{
    return txn_int(txn,
                   "SELECT max(later.id) FROM edits e JOIN edits later ON later.id > e.id"
                   " WHERE e.id = ? AND later.undone IS NULL AND CASE"
                   "  WHEN e.kind = 'split' THEN later.kind IN ('merge', 'split')"
                   "   AND e.cluster_id IN (later.cluster_id, later.other_id)"
                   "  WHEN e.kind LIKE '%rule'"
                   "   THEN json_extract(later.before, '$.rule') = json_extract(e.before, '$.rule')"
                   "  ELSE later.kind = e.kind AND later.cluster_id = e.cluster_id END",
                   edit);
}

static void undo_rule(Txn *txn, const ClusterEdit *edit)
{
    g_autoptr(RuleUndo) before = edit_log_undo_record(txn, edit->id, &rule_undo_type);
    if (before && edit->kind == EDIT_REMOVE_RULE)
        known_rule_switch_on(txn, before->rule, before->failures);
    else if (before)
        g_free(known_rule_switch_off(txn, before->rule));
}

static void undo_field(Txn *txn, const ClusterEdit *edit)
{
    g_autoptr(FieldUndo) before = edit_log_undo_record(txn, edit->id, &field_undo_type);
    if (before)
        txn_run(txn, fields[edit->kind].update, edit->cluster, before->value, before->extra);
    cluster_refresh(txn, edit->cluster);
}

static void undo(Txn *txn, const ClusterEdit *edit)
{
    if (edit->kind == EDIT_MERGE)
        undo_merge(txn, edit);
    else if (edit->kind == EDIT_SPLIT)
        undo_split(txn, edit);
    else if (edit->kind == EDIT_ADD_RULE || edit->kind == EDIT_REMOVE_RULE)
        undo_rule(txn, edit);
    else
        undo_field(txn, edit);
}

ClusterEdit *store_edit_undo(Store *store, const char *id, GError **error)
{
    Txn *txn = txn_write(store);
    g_autoptr(ClusterEdit) edit =
        txn_struct(txn, &cluster_edit_type,
                   "SELECT " EDIT_COLUMNS " FROM edits"
                   " WHERE id = coalesce(?, (SELECT max(id) FROM edits WHERE undone IS NULL))",
                   id);
    int64_t number = edit ? edit->id : 0, later = later_edit(txn, number);
    if (!edit && id)
        txn_refuse(txn, "there is no edit '%s'; `farm edits` lists them", id);
    else if (!edit)
        txn_refuse(txn, "there is nothing to undo");
    else if (edit->undone)
        txn_refuse(txn, "edit %s has been undone already", id);
    else if (later)
        txn_refuse(txn, "edit %" G_GINT64_FORMAT " builds on that one; undo it first", later);
    else
        undo(txn, edit);
    txn_run(txn, "UPDATE edits SET undone = ? WHERE id = ?", clock_wall(), number);
    return edit_log_end(txn, number, error);
}

GPtrArray *store_edits(Store *store, ClusterId cluster, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *edits =
        cluster ? txn_structs(txn, &cluster_edit_type,
                              "SELECT " EDIT_COLUMNS
                              " FROM edits WHERE cluster_id = ?1 OR other_id = ?1"
                              " ORDER BY id DESC",
                              cluster)
                : txn_structs(txn, &cluster_edit_type,
                              "SELECT " EDIT_COLUMNS " FROM edits ORDER BY id DESC LIMIT ?",
                              MOST_LISTED);
    return txn_end_with_list(txn, edits, error);
}
