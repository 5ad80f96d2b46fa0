/* The controller's side of the conversation with one worker: its leases and its results. One thread
 * uses a peer at a time. */
#pragma once

#include "controller/remote/build_queue.h"
#include "controller/run/loop.h"

/* What all peers share. */
typedef struct {
    Farm *farm;
    BuildQueue *build_queue;
    const char *instance; /* Tells this controller process from any other. */
    /* Makes JOB known to the workers that will ask for it. */
    bool (*offer)(void *data, Job *job, GError **error);
    void *data;
} PeerContext;

typedef struct Peer Peer;

/* From the worker's first sync request. */
Peer *peer_new(const PeerContext *context, const SyncRequest *request, GError **error);

/* Hands its leases out again. */
void peer_free(Peer *peer);

SyncAnswer *peer_sync(Peer *peer, const SyncRequest *request, GError **error);

/* Ends the leases whose work has been cancelled, without waiting for the next sync. Call it several
 * times a second. False if the worker has left, or been silent for too long. */
bool peer_check(Peer *peer);

/* Whether it has files to send that were asked for. */
bool peer_owes_files(const Peer *peer);

/* The run is over, so the worker has left, and is not to be taken for lost. */
void peer_dismiss(Peer *peer);
