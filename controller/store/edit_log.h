/* The table of edits, with what it takes to undo each. For the store's own files. */
#pragma once

#include "controller/model/cluster.h"
#include "controller/store/txn.h"

/* Where a signature or a pinned failure was before a split. */
typedef struct {
    int64_t id;
    ClusterId home; /* 0 for a failure that had no pin. */
} OldHome;
DECLARE_STRUCT_TYPE(OldHome, old_home)

/* Each kind of edit stores one of these as its `before`. A merge needs one only if it changed
 * a state. */
typedef struct {
    char *value;
    int64_t extra; /* For a title, whether a person gave it; for a state, since when it held. */
} FieldUndo;
DECLARE_STRUCT_TYPE(FieldUndo, field_undo)

typedef struct {
    GPtrArray *signatures; /* OldHome */
    GPtrArray *failures;   /* OldHome */
} SplitUndo;
DECLARE_STRUCT_TYPE(SplitUndo, split_undo)

typedef struct {
    int64_t rule;
    char *failures; /* For a removal: the ids of those that it had matched, as a JSON list. */
} RuleUndo;
DECLARE_STRUCT_TYPE(RuleUndo, rule_undo)

typedef struct {
    EditKind kind;
    ClusterId cluster;
    ClusterId other; /* What it was merged into, or split from. */
    const char *text;
    const StructType *undo_type; /* NULL if it needs none. */
    const void *undo;
} NewEdit;

/* Gives the edit's id. */
int64_t edit_log_add(Txn *txn, const NewEdit *edit);

/* The undo record of an edit. NULL if TXN has failed. */
void *edit_log_undo_record(Txn *txn, int64_t edit, const StructType *type);

/* Ends TXN, and gives the edit with this id. */
ClusterEdit *edit_log_end(Txn *txn, int64_t edit, GError **error);

#define EDIT_COLUMNS "id, time, kind, cluster_id AS cluster, text, undone IS NOT NULL AS undone"
