/* What QEMU tells the plugin about the guest's accesses and barriers, so that the plugin can
 * reorder them (workers/plugin/ordering/window.c). It is the same for every architecture.
 *
 * QEMU keeps a separate translation of a block for each kind of tracking. So code runs at full
 * speed whenever tracking is off, and turning it on or off discards nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    TRACK_STORES = 1,
    TRACK_LOADS = 2,
    TRACK_EVERY_INSTRUCTION = 4, /* Otherwise only those with a FENCE_ or ACCESS_ flag. */
};

/* How an instruction orders its thread's accesses. */
enum {
    FENCE_LOADS = 1,  /* Earlier loads come before all later accesses. */
    FENCE_STORES = 2, /* Earlier stores come before later stores. */
    FENCE_ALL = 4,
    FENCE_UNTRACKED = 8, /* With FENCE_ALL: it may also write memory, and not report it. */
    ACCESS_ACQUIRE = 16,
    ACCESS_AFTER_RELEASES = 32, /* An acquire that also waits for earlier releases, unlike LDAPR. */
    ACCESS_RELEASE = 64,
    ACCESS_ATOMIC = 128, /* A read-modify-write, or one half of an exclusive pair. */
};

/* A bit for each register. The last stands for all the other state, such as vector registers. */
typedef uint64_t Registers;

enum {
    REGISTER_OTHERS = 63,
    LARGEST_ACCESS = 16,
};

typedef struct {
    uint64_t pc;
    unsigned ordering;
    Registers reads;
    Registers address; /* Those that the address of its loads depends on. */
    Registers writes;
    Registers loaded; /* Those that get something from memory. */
} GuestInstruction;

/* An access that is single-copy atomic is never split into several of these. */
typedef struct {
    uint64_t pc;
    uint64_t address;
    unsigned size;
    unsigned span; /* Of all the instruction's accesses. */
    unsigned ordering;
    bool store;
    bool first;    /* Of the instruction's accesses. */
    bool on_stack; /* Its address comes from the stack pointer. */
} GuestAccess;

typedef struct {
    /* These two come before the instruction or access. To give true stops the thread before the
     * instruction, which will start again. Only a first access may do so. */
    bool (*instruction)(const GuestInstruction *instruction);
    /* With TRACK_EVERY_INSTRUCTION, a load reads the bytes at *VALUE if that is set. */
    bool (*access)(const GuestAccess *access, const uint8_t **value);
    /* The thread is entering a signal handler. */
    void (*signal)(void);
} GuestTracker;

typedef enum {
    FOOTPRINT_NONE,
    FOOTPRINT_WRITES,  /* The call may write anywhere in the process's memory. */
    FOOTPRINT_CLOCK,   /* It writes a time where its first or second argument points. */
    FOOTPRINT_FLUSHES, /* It is a barrier in every thread, or it changes mappings. */
} CallFootprint;

#pragma GCC visibility push(default)

extern const GuestTracker *farm_tracker;

/* Sets the current thread's TRACK_ flags, from its next block on. */
void farm_ordering_track(unsigned tracking);
CallFootprint farm_ordering_footprint(int call_number);

#pragma GCC visibility pop

/* ordering_decode.c */

/* The flags of the instruction that is in BYTES, as far as its encoding shows them. */
unsigned ordering_decode(const uint8_t *bytes, unsigned size, bool thumb);
