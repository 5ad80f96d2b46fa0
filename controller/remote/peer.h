/* The controller's side of the conversation with one worker: its leases and its results. The hub
 * has one thread in a peer at a time. */
#pragma once

#include "controller/remote/build_queue.h"
#include "controller/run/loop.h"

/* What all peers share. */
typedef struct {
    Farm *farm;
    BuildQueue *build_queue;
    const char *session; /* Tells this controller process from any other. */
    /* Makes JOB known to the workers that will ask for it. */
    bool (*offer)(void *data, Job *job, GError **error);
    void *data;
} PeerContext;

typedef struct Peer Peer;

/* From the worker's first sync request. */
Peer *peer_new(const PeerContext *context, const json_t *request, GError **error);

/* Hands its leases out again. */
void peer_free(Peer *peer);

json_t *peer_sync(Peer *peer, const json_t *request, GError **error);

/* Ends the leases of policies that have stopped, which must not wait on the network. To be called
 * several times a second. False if the worker has left, or been silent for too long. */
bool peer_tend(Peer *peer);

/* Whether it has files to send that were asked for. */
bool peer_owes_files(const Peer *peer);
