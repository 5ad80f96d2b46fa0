/* A machine's init passes the agent's messages (workers/agent/protocol.h) to and from the host,
 * over one virtio-serial port. It starts a new agent for each MESSAGE_SETUP, answers the messages
 * below itself, and powers off when the host goes. */
#pragma once

#include "workers/agent/protocol.h"

typedef enum {
    VM_HELLO = 1000, /* To the host: it has booted, and later that it is set up. */
    VM_SETUP,        /* VmSetup, and the host's path of each export. */
    VM_REFRESH,      /* The exports have changed, so what is cached of them must go. */
    VM_FETCH,        /* An int64_t, the most bytes wanted, and the path of a file. */
    VM_EXTENT,       /* Extent, and the bytes there. One with none marks the file's end. */
} VmMessage;

typedef struct {
    int64_t time; /* Seconds since 1970. */
    uint32_t user;
    uint32_t group;
    uint8_t entropy[64];
} VmSetup;

typedef struct {
    int64_t offset;
    int64_t modified; /* The file's time, in microseconds. */
} FileExtent;

/* Exports are folders of the host's, shared read-only by 9p with the tags e0, e1... Each is mounted
 * at its own path below this one. */
#define VM_EXPORTS "/host"
