/* A place in a program's code, and the one way in which it is written for people. */
#pragma once

#include "base/struct_type.h"
#include "triage/evidence.h"

/* Any string may be NULL, and any number 0, where it is not known. */
typedef struct {
    char *function;
    char *file;
    int line;
    char *module;    /* The path of the program or library. */
    uint64_t offset; /* In the module. */
} CodeLocation;
DECLARE_STRUCT_TYPE(CodeLocation, code_location)

CodeLocation code_location_copy(const CodeLocation *location);
/* Whether they are one line, or without debug information one instruction. */
bool code_location_same(const CodeLocation *a, const CodeLocation *b);
/* It borrows FRAME's strings. */
CodeLocation code_location_of_frame(const Frame *frame);

/* "src/gc.c:120", or without debug information "/bin/vm+0x13fc". NULL if neither is known. A file
 * in one of the farm's checkouts is named from the top of its repository. */
char *code_location_text(const CodeLocation *location);

/* The same with its function, if that is known: "sweep (src/gc.c:120)". */
char *code_location_with_function(const CodeLocation *location);

/* "sweep (inlined)", "sweep+0x1c" or "<signal handler called>". */
char *frame_function_text(const Frame *frame);
/* The same with its location: "sweep (inlined) at src/gc.c:120". */
char *frame_text(const Frame *frame);

/* The length of the part of PATH that is one of the farm's checkouts, with the slash after it.
 * 0 if there is no such part, or PATH is NULL. */
size_t checkout_prefix_length(const char *path);

/* A few lines of source around a location. */
typedef struct {
    int first_line;
    GStrv lines;
} SourceExcerpt;
DECLARE_STRUCT_TYPE(SourceExcerpt, source_excerpt)
