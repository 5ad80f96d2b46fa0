/* Searches bytes for many short literals at once, at a cost that hardly depends on their number. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    TRIGGER_LEAST = 3, /* Bytes in the shortest literal. */
    TRIGGER_PADDING = 3,
};

typedef struct Triggers Triggers;

Triggers *triggers_new(void);
void triggers_free(Triggers *triggers);

/* LITERAL must outlive TRIGGERS. */
void triggers_add(Triggers *triggers, const char *literal);

/* The first place from START at which a literal lies wholly before END, or NULL. TRIGGER_PADDING
 * bytes after END must be readable. */
const char *triggers_find(const Triggers *triggers, const char *start, const char *end);
