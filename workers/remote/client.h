/* A worker's connection to its controller. One thread uses a client at a time. */
#pragma once

#include "base/cancel.h"
#include "workers/remote/sync.h"

typedef struct {
    const char *url;
    const char *token;
    const char *certificate; /* A PEM file to trust; NULL for the system's authorities. */
} ControllerAddress;

/* A call with `once` fails if the controller is silent for this long. */
#define CLIENT_TIMEOUT (10 * SECOND)

typedef struct ControllerClient ControllerClient;

/* CONTROLLER must outlive it. Refuses plain HTTP to another machine, which would expose the token.
 */
ControllerClient *client_new(const ControllerAddress *controller, GError **error);
void client_free(ControllerClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ControllerClient, client_free)

typedef struct {
    const char *path; /* After WIRE_PREFIX, with its query. */
    GBytes *body;
    const char *output; /* A file for the answer. */
    bool once;          /* Otherwise it is repeated until the controller can be reached. */
} ClientCall;

/* The answer; JSON null if it went to a file. ERROR_USAGE is a refusal that will not change: a
 * wrong token, certificate or version. ERROR_FAILED from a call made `once` is worth repeating. */
json_t *client_call(ControllerClient *client, const ClientCall *call, Cancel *cancel,
                    GError **error);

/* Posts FILE to PATH, repeating that until the controller can be reached. */
bool client_send_file(ControllerClient *client, const char *path, const char *file, Cancel *cancel,
                      GError **error);

/* Makes one attempt. Its errors are those of client_call(). */
SyncAnswer *client_sync(ControllerClient *client, const SyncRequest *request, GError **error);
