/* A worker's connection to its controller. One thread uses a link at a time. */
#pragma once

#include "base/cancel.h"
#include "base/json.h"

typedef struct {
    const char *url;
    const char *token;
    const char *certificate; /* A PEM file to trust; NULL for the system's authorities. */
} Controller;

/* A call that is made once fails after this long a silence. */
#define LINK_PATIENCE (10 * SECOND)

typedef struct Link Link;

/* CONTROLLER must outlive it. Refuses plain HTTP to another machine, which would expose the token.
 */
Link *link_new(const Controller *controller, GError **error);
void link_free(Link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_free)

typedef struct {
    const char *what; /* After WIRE_PREFIX, with its query. */
    GBytes *body;
    const char *output; /* A file for the answer. */
    bool once;          /* Otherwise it is repeated until the controller can be reached. */
} LinkCall;

/* The answer; JSON null if it went to a file. ERROR_USAGE is a refusal that will not change: a
 * wrong token, certificate or version. ERROR_FAILED from a call made `once` is worth repeating. */
json_t *link_call(Link *link, const LinkCall *call, Cancel *cancel, GError **error);

/* The same, with the file at PATH as the body. */
json_t *link_send_file(Link *link, const char *what, const char *path, Cancel *cancel,
                       GError **error);
