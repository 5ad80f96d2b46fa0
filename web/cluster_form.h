/* Takes in the form that edits a cluster, from its page or from a program. */
#pragma once

#include "controller/store/edit_form.h"

/* An edit that was refused. Its page is shown again, with what the person had written. */
typedef struct RefusedEdit {
    EditForm form;
    const char *why;
} RefusedEdit;

/* FIELDS is an object of strings, which FORM borrows. */
bool cluster_form_read(ClusterId cluster, const json_t *fields, EditForm *form, GError **error);

/* Remembers the last form that was accepted. Any thread may use it. */
typedef struct {
    GMutex lock;
    Hash last;
    ClusterId next;
} FormMemory;

/* As store_edit_form(). A double click posts a page's form twice, and the browser shows the second
 * answer, so the second gets the first one's result. */
ClusterId cluster_form_apply(FormMemory *memory, Store *store, const json_t *fields,
                             const EditForm *form, GError **error);
