/* Follows a pointer backwards, from its use through the words of memory that held it.
 *
 * No instruction is decoded. The thread's recent loads of values near the pointer are candidates,
 * and an experiment picks one: if that load gets a slightly higher value, the use must move by as
 * much. The last write of the word that was loaded is then the next use to follow. The thread's
 * own stack is passed over, as its registers are. */
#pragma once

#include "controller/investigate/last_write/search.h"

typedef enum {
    USE_FAULT,
    USE_ADDRESS,  /* Of a load. */
    USE_ARGUMENT, /* The first, at a function's first instruction. */
    USE_STORE,
} UseKind;

typedef struct {
    UseKind kind;
    DebugHit at;
    uint64_t pointer; /* Or, for the first two kinds, an address in what it points to. */
} PointerUse;

/* A word that held the pointer. */
typedef struct {
    DebugHit store;
    DebugHit load;
    uint64_t value;
    uint64_t pointer; /* The same, unless the value is a compressed reference. */
} Holder;

enum {
    MOST_HOLDERS = 5
};

/* The word from which *USE had its pointer. *USE becomes the store to that word. */
bool flow_step(WriteSearch *search, PointerUse *use, Holder *holder);
/* Holder, the latest first. It ends with one that was stored before the position SINCE. */
GArray *flow_trace(WriteSearch *search, PointerUse use, Position since);
