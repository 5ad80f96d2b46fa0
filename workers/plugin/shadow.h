/* Finds the sites at which threads share memory, and logs them on the board. It remembers all the
 * distinct uses of each word, since one thread may be done before another begins. */
#pragma once

#include "workers/plugin/plugin.h"

enum {
    CALLERS = 5,
    NO_SITE = 0, /* A site is known here by 1 + its index on the board. */
};

typedef struct {
    uint32_t object;
    uint32_t site;
    uint32_t context;
    uint32_t thread; /* Odd in a signal handler. */
    uint32_t locks;  /* Those held. An atomic operation counts as holding its own word. */
    uint32_t births : 30;
    uint32_t writes : 1;
    uint32_t logged : 1;
    uint32_t earlier;  /* The word's read before this read, or its write before this write. */
    uint32_t stranger; /* The latest such that was another thread's. */
} Use;

static inline StallSite *site_at(uint32_t site)
{
    return &board->sites[(site - 1) % MAX_SITES];
}

void shadow_start(void);

/* Names a chain of calls, innermost first, for a Use. */
uint32_t shadow_context(const uint32_t calls[CALLERS]);

/* True if by this access the thread has joined another. */
bool shadow_access(Use use, uint64_t address);

/* Logs a use of something that is shared beyond this process. */
void shadow_share(Use use, uint32_t object);

void shadow_thread_exit(void);
void shadow_shared_mapping(uint64_t address, uint64_t size);
