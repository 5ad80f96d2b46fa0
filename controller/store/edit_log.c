#include "controller/store/edit_log.h"

STRUCT_TYPE(OldHome, old_home, FIELD(OldHome, id), FIELD(OldHome, home, .null_if_zero = true));
STRUCT_TYPE(FieldUndo, field_undo, FIELD(FieldUndo, value), FIELD(FieldUndo, extra));
STRUCT_TYPE(SplitUndo, split_undo, LIST_FIELD(SplitUndo, signatures, old_home_type),
            LIST_FIELD(SplitUndo, failures, old_home_type));
STRUCT_TYPE(RuleUndo, rule_undo, FIELD(RuleUndo, rule),
            FIELD(RuleUndo, failures, .omit_if_zero = true));

int64_t edit_log_add(Txn *txn, const NewEdit *edit)
{
    g_autoptr(json_t) json =
        edit->undo ? struct_to_json(edit->undo_type, edit->undo) : json_object();
    g_autofree char *before = json_to_text(json);
    return txn_int(txn,
                   "INSERT INTO edits (time, kind, cluster_id, other_id, text, before)"
                   " VALUES (?, ?, nullif(?, 0), nullif(?, 0), ?, ?) RETURNING id",
                   clock_wall(), edit_kind_name(edit->kind), edit->cluster, edit->other, edit->text,
                   before);
}

void *edit_log_undo_record(Txn *txn, int64_t edit, const StructType *type)
{
    Rows *rows = txn_rows(txn, "SELECT before FROM edits WHERE id = ?", edit);
    return rows_next(rows) ? rows_parse_struct(rows, 0, type) : NULL;
}

ClusterEdit *edit_log_end(Txn *txn, int64_t edit, GError **error)
{
    ClusterEdit *record = txn_struct(txn, &cluster_edit_type,
                                     "SELECT " EDIT_COLUMNS " FROM edits WHERE id = ?", edit);
    return txn_end_with_struct(txn, &cluster_edit_type, record, error);
}
