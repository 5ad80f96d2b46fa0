/* HTTP requests, over a connection that is kept open. One thread uses a client at a time. */
#pragma once

#include "base/cancel.h"

typedef struct HttpClient HttpClient;

/* TOKEN is sent as a bearer token, and CERTIFICATE is a PEM file to trust in place of the system's
 * authorities. Either may be NULL. */
HttpClient *http_client_new(const char *token, const char *certificate, GError **error);
void http_client_free(HttpClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpClient, http_client_free)

typedef struct {
    const char *url;
    GBytes *body;        /* Makes it a POST. */
    const char *type;    /* Of the body; NULL for JSON. */
    const char *output;  /* A file for the body of a successful answer, in place of memory. */
    Micros idle_timeout; /* It fails after this long with nothing sent or received. */
    Micros timeout;      /* And after this long in all; 0 for no limit. */
    bool direct;         /* Goes through no proxy. */
} HttpCall;

/* The answer's body, whatever its STATUS. A certificate that is not trusted is ERROR_USAGE. */
GBytes *http_call(HttpClient *client, const HttpCall *call, int *status, Cancel *cancel,
                  GError **error);

/* The wait that the last answer asked for with Retry-After, up to a day; 0 if it asked for none. */
#define HTTP_LONGEST_RETRY_AFTER DAY
Micros http_retry_after(HttpClient *client);
