/* Searches bytes for many short literals at once, at a cost that hardly depends on their number. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    TRIGGER_LEAST = 3, /* Bytes in the shortest literal. */
    TRIGGER_PADDING = 3,
};

typedef struct Triggers Triggers;

Triggers *triggers_new(void);
void triggers_free(Triggers *triggers);

/* LITERAL must outlive TRIGGERS. A newline that ends it stands for any line end, after any blanks.
 * OWNERS are bits that stand for whoever wants it. */
void triggers_add(Triggers *triggers, const char *literal, uint64_t owners);

/* The first place from START at which a literal lies wholly before END, or NULL. TRIGGER_PADDING
 * bytes after END must be readable. */
const char *triggers_find(const Triggers *triggers, const char *start, const char *end);

/* The owners of all the literals there. */
uint64_t triggers_owners(const Triggers *triggers, const char *start, const char *end);
