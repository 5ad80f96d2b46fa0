/* A core file as it was written: memory, threads and notes. */
#pragma once

#include <gelf.h>

#include "triage/unwind/abi.h"

enum {
    PAGE = 4096
};

typedef struct {
    uint64_t start;
    uint64_t end;
    unsigned flags; /* PF_R and so on. */
    const uint8_t *bytes;
    uint64_t size; /* Of `bytes`: less than the whole where memory was left out or cut off. */
} Segment;

typedef struct {
    const uint8_t *bytes; /* With its header and padding. */
    size_t size;
    int thread; /* The index in `threads` of the one that it describes, or -1. */
} Note;

typedef struct {
    int id;
    int signal;
    Registers registers;
} CoreThread;

/* An entry of NT_FILE, which only the kernel writes. */
typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    const char *path;
} MappedFile;

typedef struct {
    const char *path;
    Elf *elf;
    const Abi *abi;
    bool cut_off;
    GArray *segments; /* Segment, by address. */
    GArray *notes;    /* Note */
    GArray *threads;  /* CoreThread, never empty. */
    GArray *files;    /* MappedFile */
    guint failing;    /* The thread that took the signal; failing that, 0. */
    int pid;
    char *name;    /* The program's, cut to 16 bytes. May be NULL. */
    char *command; /* The start of the command line. May be NULL. */
    const uint8_t *auxv;
    size_t auxv_size;
} CoreFile;

/* PATH may be compressed; errors call it ORIGIN. Like all that this program opens, it stays open to
 * the end. */
CoreFile *corefile_open(const char *path, const char *origin, GError **error);

/* The value of an AT_ entry, or 0. */
uint64_t corefile_auxv(const CoreFile *core, uint64_t type);

const Segment *corefile_segment(const CoreFile *core, uint64_t address);

/* NULL unless the core holds all SIZE bytes in one segment. */
const uint8_t *corefile_bytes(const CoreFile *core, uint64_t address, uint64_t size);

bool corefile_word(const CoreFile *core, uint64_t address, uint64_t *value);

/* NULL unless there is a whole path's worth or less of text at ADDRESS. */
const char *corefile_string(const CoreFile *core, uint64_t address);
