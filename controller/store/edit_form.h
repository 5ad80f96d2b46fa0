/* Several edits of one cluster, all made or none, by somebody whose page may be out of date. */
#pragma once

#include "base/hash.h"
#include "controller/model/cluster.h"
#include "controller/store/store.h"

enum {
    FIELD_COUNT = FIELD_STATE + 1
};

/* Any string may be NULL. The fields are set first. */
typedef struct {
    ClusterId cluster;
    bool follow_merges; /* Otherwise it is refused if the cluster has been merged into another. */
    const char *values[FIELD_COUNT];
    /* The edit_form_digest() of each value that the person was shown. A field that they left as it
     * was is not set, and one that somebody else has changed since is refused. */
    const char *shown[FIELD_COUNT];
    const char *into; /* The ids of a cluster to merge into, a signature to split off, an edit. */
    const char *signature;
    const char *undo;
} EditForm;

/* It is the same for texts that a browser's form does not keep apart. TEXT may be NULL. */
Hash edit_form_digest(const char *text);

/* Whether FORM has a value for FIELD other than the one that was shown. */
bool edit_form_changes(const EditForm *form, ClusterField field);

/* Gives the cluster to look at next, or 0. A refusal is ERROR_USAGE. */
ClusterId store_edit_form(Store *store, const EditForm *form, GError **error);
