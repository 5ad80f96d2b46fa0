/* Links each access of a log to the later ones of its word. */
#pragma once

#include "workers/plugin/scout/accesses.h"

/* An access is known here by 1 + its index, or 0 for none. */
typedef struct {
    uint32_t next[2];     /* The word's next access, and its next write. */
    uint32_t stranger[2]; /* The same, by another thread. */
    bool is_rare;         /* Few accesses of the log have its key, and it is not inner. */
    uint32_t next_rare;   /* The word's next such. */
    uint32_t turn;
    uint32_t own; /* Its thread's instructions before it. */
    uint32_t
        *value; /* The same for all accesses of the word, and at first 0. The caller's to use. */
} Links;

void links_start(void);

/* One for each access. They are valid until the next call. */
const Links *links_make(const AccessLog *log);

/* A turn of a log. All zero at first. */
typedef struct {
    uint32_t turn;
    uint32_t own[THREAD_BITS]; /* Each thread's instructions before it. */
} TurnCursor;

/* To the turn that has POSITION. */
void links_advance(TurnCursor *cursor, const AccessLog *log, uint32_t position);
