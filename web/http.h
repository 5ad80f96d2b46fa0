/* One HTTP request, and its answer. */
#pragma once

#include <stdbool.h>

#include "base/json.h"

typedef enum {
    HTTP_OK = 200,
    HTTP_SEE_OTHER = 303,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_TOO_LARGE = 413,
    HTTP_SERVER_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
} HttpStatus;

typedef struct Request Request;

const char *request_method(const Request *request);
const char *request_path(const Request *request);                     /* Decoded. */
const char *request_header(const Request *request, const char *name); /* NULL if it is missing. */
const char *request_cookie(const Request *request, const char *name);

/* The URL's parameters, as an object of strings. Empty ones are left out. */
const json_t *request_parameters(const Request *request);

/* The whole body. A large one is mapped from a file. */
GBytes *request_body(Request *request, GError **error);

/* Each sets the answer. */
void reply_bytes(Request *request, HttpStatus status, const char *type, const void *data,
                 size_t size);
void reply_json(Request *request, HttpStatus status, const json_t *value);
/* Takes FD. */
void reply_file(Request *request, const char *type, int fd);
/* {"error": message} */
void reply_problem(Request *request, HttpStatus status, const char *message);
void reply_redirect(Request *request, const char *location);

/* After one of those. */
void reply_header(Request *request, const char *name, const char *value);

HttpStatus http_status_of(const GError *error);
