/* The calls that have led a thread to where it is, as probes.h follows them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    STACK_DEPTH = 32,
    HELD_LOCKS = 6,
};

/* See locks.h. */
typedef struct {
    uint32_t addresses[HELD_LOCKS]; /* Their low bits, the latest first; or 0. */
    uint32_t set;
    bool was_free; /* The word of the atomic operation that is under way. */
} HeldLocks;

typedef struct {
    uint32_t returns_to;
    uint32_t site;     /* Learning's. */
    uint64_t context;  /* A name for this call and those below it. Learning's is 0 until needed. */
    uint8_t aimed;     /* A scout's: a bit for this call, and for each below it. */
    bool from_program; /* A scout's: it was not made by the C library. */
} Call;

typedef struct {
    Call calls[STACK_DEPTH]; /* A ring: only the top matters. */
    uint32_t depth;
    HeldLocks locks;
    struct Probe *block; /* The last that the thread began. */
    bool returned;       /* It has begun none since it started, or since a system call. */
    /* Learning's: */
    bool in_handler;
    uint32_t sampled;
    uint32_t eager; /* Accesses not to be sampled, since a rare call led to them. */
} CallStack;
