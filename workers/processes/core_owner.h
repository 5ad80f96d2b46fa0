/* Reads whose core a file is from its notes, which takes no time beside unwinding it. */
#pragma once

#include <stdbool.h>

typedef struct {
    int pid;
    int parent;
    int signal;
    char name[17]; /* The first 15 or 16 bytes of the program's. */
} CoreOwner;

/* False if FD is no core, or is cut off before the end of its notes. */
bool core_owner_read(int fd, CoreOwner *owner);
