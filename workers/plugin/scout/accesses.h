/* A log of a stretch of a run: the accesses to words that threads share, the system calls, and
 * which threads could have run. Positions count instructions from the log's start. */
#pragma once

#include "workers/plugin/probes.h"

enum {
    MOST_ACCESSES = 1 << 20,
    THREAD_BITS = 64, /* A set of threads has the bit of each one's index, modulo this. */
};

typedef enum {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_CALL,   /* The instruction that makes a system call. */
    ACCESS_RETURN, /* The one after that, or a thread's first. */
} AccessKind;

typedef struct {
    const Probe *probe; /* A block's, for the last two kinds. */
    uint32_t position;
    uint32_t word;  /* A hash of the address of its eight bytes. */
    uint32_t key;   /* Of its instruction, and of the calls that led to it. */
    uint32_t value; /* A hash of the word, after the access. */
    uint32_t locks; /* Those held just before it. */
    uint16_t thread;
    uint8_t kind;
    uint8_t bytes; /* A bit for each byte of the word that it used. */
    bool again;    /* Its thread had just used the word, and no other had since. */
    bool aimed;
    bool inner; /* It is in the C library, and so is its caller. */
} Access;

typedef struct {
    uint32_t position;
    uint32_t id;
    uint16_t thread;
    uint64_t able; /* The threads that are ready or held, or that a hold could outlast. */
    uint64_t held;
    uint64_t retrying; /* They are in a call that waits for I/O. */
} TurnRecord;

typedef struct {
    uint64_t start; /* Among the run's instructions. */
    uint32_t length;
    Access *accesses; /* By position. */
    uint32_t count;
    TurnRecord *turns; /* The first is at position 0. */
    uint32_t turn_count;
} AccessLog;

void accesses_start(void);
/* Words that have not been shared lately are to be taken for private again. */
void accesses_age(void);

void accesses_begin_log(void);
/* It is valid until the next one begins. */
const AccessLog *accesses_end_log(void);
void accesses_note_turn(void);
void accesses_note_call(void);

/* Has the current thread leave its code soon after the run has had COUNT instructions. Unlike a
 * stop at an exact count, this takes no new translation. */
void accesses_interrupt_at(int64_t count);
/* The count at which some code last ran for the first time. */
int64_t accesses_new_code_at(void);
/* Names where the current thread is, by its last block and the calls that led there. */
uint32_t accesses_whereabouts(void);
