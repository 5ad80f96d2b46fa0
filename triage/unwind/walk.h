/* Unwinds one thread. */
#pragma once

#include "triage/unwind/address_space.h"

typedef struct {
    uint64_t pc;      /* As a plain address. */
    uint64_t address; /* Inside the instruction that was running: for a caller, its call. */
    bool signal;      /* A signal trampoline. */
    uint64_t context; /* Where its frame has the interrupted registers, or 0. */
    bool with_info;   /* Its handler takes a siginfo_t. */
} RawFrame;

/* RawFrames, innermost first; never empty. */
GArray *walk_thread(const AddressSpace *space, const CoreThread *thread);
