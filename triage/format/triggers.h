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
 * TRIGGER_BITS are the caller's own, and triggers_bits() gives them back. */
void triggers_add(Triggers *triggers, const char *literal, uint64_t trigger_bits);

/* The first place from START at which a literal lies wholly before END, or NULL. TRIGGER_PADDING
 * bytes after END must be readable. */
const char *triggers_find(const Triggers *triggers, const char *start, const char *end);

/* The bits of all the literals that lie between START and END. */
uint64_t triggers_bits(const Triggers *triggers, const char *start, const char *end);
