/* The writes that led to a failure, found by going backwards from it. Their JSON is stored. */
#pragma once

#include "controller/model/code_location.h"

typedef enum {
    WRITE_POINTER, /* It stored the bad pointer. */
    WRITE_COPY,    /* It copied that pointer on. */
    WRITE_FREE,    /* It freed the block that was then used, or freed again. */
    WRITE_UNMAP,   /* It unmapped or protected the memory at which the program faulted. */
    WRITE_DAMAGE,  /* It overwrote a word of the allocator's. */
    WRITE_STALE,   /* It stored a pointer that a collector then left pointing at no object. */
    WRITE_REUSE,   /* It put something else in the memory that a stale pointer pointed to. */
    WRITE_KIND_COUNT,
} WriteKind;

const char *write_kind_name(WriteKind kind);

typedef struct {
    WriteKind kind;
    uint64_t address;
    int thread;
    char *thread_name;     /* May be NULL. */
    bool by_other_thread;  /* Than the one that failed. */
    CodeLocation location; /* The innermost in the program's own code. */
    char *code;            /* The line of source there. May be NULL. */
    GPtrArray *frames;     /* Frame, innermost first. Never empty. */
    uint64_t position;     /* In the replay of the run with this hash. */
    uint64_t run_hash;
} LastWrite;
DECLARE_STRUCT_TYPE(LastWrite, last_write)

/* "Another thread, 12 (sweeper), freed the block, at 0x1234" */
char *last_write_heading(const LastWrite *write);
/* "sweep (gc.c:12) freed the block" */
char *last_write_summary(const LastWrite *write);
/* The one of its frames that is its location. */
const Frame *last_write_culprit(const LastWrite *write);
