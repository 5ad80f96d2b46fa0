/* What the files that reorder accesses share. */
#pragma once

#include "images/data/qemu/ordering.h"
#include "workers/plugin/ordering.h"
#include "workers/plugin/plugin.h"

/* A stretch of the history of memory. Later ones have higher numbers. */
typedef uint32_t Period;

#define NOW UINT32_MAX

enum {
    BUFFERED_STORES = 48
};

typedef struct {
    uint64_t address;
    unsigned size;
    uint8_t other[LARGEST_ACCESS]; /* Whichever of the old and new bytes are not in memory. */
} BufferedStore;

typedef struct Window {
    struct Window *next; /* Among those that are held. */
    BoardThread *thread;
    StallEvent *event; /* NULL once it is closed. */
    uint32_t priority;
    unsigned reach;
    DelayKind kind;        /* DELAY_NONE until the point's instruction makes an access. */
    uint32_t instructions; /* That have begun in it. The delayed one is the first. */
    bool wants_hold;
    bool released;    /* It has had a release. */
    int64_t held_at;  /* By the guest's clock. */
    uint64_t address; /* Of the delayed access. */
    unsigned span;
    uint64_t pc;

    /* With a delayed store: */
    bool keeps_stores_in_order;
    unsigned buffered;
    BufferedStore buffer[BUFFERED_STORES];

    /* With a delayed load: */
    Period floor; /* No load may be earlier. */
    bool written; /* Another thread has written where it is to read. */
} Window;

/* What an instruction or an access does to a window. */
typedef enum {
    WINDOW_GOES_ON,
    WINDOW_ENDS, /* Before it. */
} WindowStep;

static inline bool ranges_overlap(uint64_t a, uint64_t a_size, uint64_t b, uint64_t b_size)
{
    return a < b + b_size && b < a + a_size;
}

static inline bool range_covers(uint64_t outer, uint64_t outer_size, const GuestAccess *access)
{
    return outer <= access->address && access->address + access->size <= outer + outer_size;
}

/* window.c */

/* Records that ACCESS has overtaken the delayed one. */
void window_overtake(Window *window, const GuestAccess *access);
bool window_is_full(const Window *window);
/* Records the access of another thread that shows the reordering. */
void window_witness(Window *window, uint32_t thread, uint64_t pc);
/* Tells the windows that are held of an access that is about to be made. */
void window_tell_held(const GuestAccess *access);

/* stores.c */

WindowStep stores_instruction(Window *window, const GuestInstruction *instruction);
WindowStep stores_access(Window *window, const GuestAccess *access);
/* Puts back what the buffered stores replaced. */
void stores_hide(Window *window);
/* Makes the hidden stores, and empties the buffer. */
void stores_commit(Window *window);

/* loads.c: for the one window that is running. */

void loads_begin(void);
WindowStep loads_instruction(Window *window, const GuestInstruction *instruction);
WindowStep loads_access(Window *window, const GuestAccess *access, const uint8_t **value);

/* history.c */

/* What a load would have read earlier. */
typedef struct {
    Period period;        /* As this began. */
    const uint8_t *value; /* NULL if it is what memory has now. */
    uint32_t writer;      /* The thread, and then the instruction, that replaced it. */
    uint64_t writer_pc;
} PastValue;

/* Gives a period that begins now. With FORGET, nothing earlier is needed any more. */
Period history_begin_period(bool forget);
/* Memory may have been written without history_note_store(). */
void history_note_gap(void);
bool history_has_changes(Period since);
/* Before the store is made. */
void history_note_store(uint64_t address, unsigned size, uint64_t pc);
/* The earliest value that is known, from the period EARLIEST on. */
PastValue history_read(uint64_t address, unsigned size, Period earliest);

/* memory.c */

bool memory_can_use(uint64_t address, unsigned size, bool writes);
/* Whether it is mapped shared, so that another process or another address may reach it. */
bool memory_is_shared(uint64_t address);
void memory_forget_mappings(void);

/* survey.c */

void survey_start(void);
void survey_fence(unsigned ordering);
void survey_access(const GuestAccess *access);
