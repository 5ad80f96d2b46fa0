#include "web/daemon.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/lazy.h"
#include "base/units.h"
#include "web/listener.h"

#define MHD_FUNCTIONS(X)                                                                           \
    X(MHD_start_daemon)                                                                            \
    X(MHD_stop_daemon)                                                                             \
    X(MHD_add_connection)                                                                          \
    X(MHD_lookup_connection_value)                                                                 \
    X(MHD_get_connection_values)                                                                   \
    X(MHD_get_connection_info)                                                                     \
    X(MHD_create_response_from_buffer)                                                             \
    X(MHD_create_response_from_fd64)                                                               \
    X(MHD_add_response_header) X(MHD_queue_response) X(MHD_destroy_response)
LAZY_LIBRARY(mhd, "libmicrohttpd.so.12", MHD_FUNCTIONS)

enum {
    LARGEST_IN_MEMORY = 4 << 20,
    LARGEST_HEAD = 32 << 10, /* The request line and the headers. */
    MOST_CONNECTIONS = 4096,
    IDLE_SECONDS = 120,
};

struct Daemon {
    DaemonSpec spec;
    struct MHD_Daemon *mhd;
};

struct Request {
    Daemon *daemon;
    struct MHD_Connection *connection;
    const char *method;
    const char *path;
    json_t *parameters;
    int64_t largest_body;
    int64_t received;
    GByteArray *body;
    Fd spooled; /* Holds the body, once it is too large for memory. */
    HttpStatus status;
    struct MHD_Response *response;
};

const char *request_method(const Request *request)
{
    return request->method;
}

const char *request_path(const Request *request)
{
    return request->path;
}

const char *request_header(const Request *request, const char *name)
{
    return mhd.MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_cookie(const Request *request, const char *name)
{
    return mhd.MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, name);
}

const json_t *request_parameters(const Request *request)
{
    return request->parameters;
}

bool request_is_encrypted(const Request *request)
{
    return request->daemon->spec.certificate != NULL;
}

bool request_is_local(const Request *request)
{
    return connection_is_local(
        mhd.MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
            ->connect_fd);
}

GBytes *request_body(Request *request, GError **error)
{
    if (request->spooled < 0)
        return g_bytes_new(request->body->data, request->body->len);
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(request->spooled, false, error);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

void reply_header(Request *request, const char *name, const char *value)
{
    mhd.MHD_add_response_header(request->response, name, value);
}

static void set_response(Request *request, HttpStatus status, const char *type,
                         struct MHD_Response *response)
{
    g_clear_pointer(&request->response, mhd.MHD_destroy_response);
    request->status = status;
    request->response = response;
    reply_header(request, "Content-Type", type);
    reply_header(
        request, "Content-Security-Policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'");
    reply_header(request, "Cross-Origin-Resource-Policy", "same-origin");
    reply_header(request, "X-Content-Type-Options", "nosniff");
    reply_header(request, "Referrer-Policy", "same-origin");
    reply_header(request, "Cache-Control", "no-store");
    if (status == HTTP_UNAUTHORIZED)
        reply_header(request, "WWW-Authenticate", "Bearer realm=\"farm\"");
}

void reply_bytes(Request *request, HttpStatus status, const char *type, const void *data,
                 size_t size)
{
    set_response(request, status, type,
                 mhd.MHD_create_response_from_buffer(size, (void *)data, MHD_RESPMEM_MUST_COPY));
}

void reply_json(Request *request, HttpStatus status, const json_t *value)
{
    g_autofree char *text =
        json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    reply_bytes(request, status, "application/json", text, strlen(text));
}

void reply_file(Request *request, const char *type, int fd)
{
    struct stat facts = {0};
    fstat(fd, &facts);
    set_response(request, HTTP_OK, type,
                 mhd.MHD_create_response_from_fd64((uint64_t)facts.st_size, fd));
}

void reply_problem(Request *request, HttpStatus status, const char *message)
{
    g_autoptr(json_t) problem = json_pack("{so}", "error", json_text(message));
    reply_json(request, status, problem);
}

void reply_redirect(Request *request, const char *location)
{
    reply_bytes(request, HTTP_SEE_OTHER, "text/plain", "", 0);
    reply_header(request, "Location", location);
}

HttpStatus http_status_of(const GError *error)
{
    if (error_is(error, ERROR_NO_SPACE) || error_is(error, ERROR_CANCELLED))
        return HTTP_UNAVAILABLE;
    return error_is(error, ERROR_USAGE)       ? HTTP_BAD_REQUEST
           : error_is(error, ERROR_NOT_FOUND) ? HTTP_NOT_FOUND
                                              : HTTP_SERVER_ERROR;
}

static enum MHD_Result add_parameter(void *parameters, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                     const char *name, const char *value)
{
    if (value && *value)
        json_object_set_new(parameters, name, json_text(value));
    return MHD_YES;
}

static void refuse_body(Request *request)
{
    g_autofree char *message =
        g_strdup_printf("the body of a request for %s may have at most %s", request->path,
                        units_size(request->largest_body).text);
    reply_problem(request, HTTP_TOO_LARGE, message);
}

static Request *request_start(Daemon *daemon, struct MHD_Connection *connection, const char *method,
                              const char *path)
{
    Request *request = g_new(Request, 1);
    *request = (Request){
        daemon, connection, method, path, json_object(), .body = g_byte_array_new(), .spooled = -1};
    mhd.MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                                  request->parameters);
    request->largest_body = daemon->spec.admit(request, daemon->spec.data);
    const char *length = request_header(request, "Content-Length");
    if (!request->response && length && g_ascii_strtoll(length, NULL, 10) > request->largest_body)
        refuse_body(request);
    return request;
}

static void request_end(G_GNUC_UNUSED void *data, G_GNUC_UNUSED struct MHD_Connection *connection,
                        void **state, G_GNUC_UNUSED enum MHD_RequestTerminationCode code)
{
    Request *request = g_steal_pointer(state);
    if (!request)
        return;
    g_clear_pointer(&request->response, mhd.MHD_destroy_response);
    json_decref(request->parameters);
    g_byte_array_unref(request->body);
    files_close(&request->spooled);
    g_free(request);
}

static bool keep_piece(Request *request, const char *piece, size_t size, GError **error)
{
    GByteArray *body = request->body;
    const char *spool = request->daemon->spec.spool;
    if (request->received <= LARGEST_IN_MEMORY) {
        g_byte_array_append(body, (const guint8 *)piece, (guint)size);
        return true;
    }
    bool first = request->spooled < 0;
    if (first && (request->spooled = files_temporary(spool, error)) < 0)
        return false;
    return ((!first || files_write_all(request->spooled, body->data, body->len)) &&
            files_write_all(request->spooled, piece, size)) ||
           error_errno(error, "cannot write in %s", spool);
}

/* No answer can be sent in the middle of a body, so the rest of one that is refused is dropped. */
static void take_piece(Request *request, const char *piece, size_t size)
{
    g_autoptr(GError) error = NULL;
    if (request->response)
        return;
    request->received += (int64_t)size;
    if (request->received > request->largest_body)
        refuse_body(request);
    else if (!keep_piece(request, piece, size, &error))
        reply_problem(request, http_status_of(error), error->message);
    if (request->response)
        files_close(&request->spooled);
}

/* Called once for the headers, once for each piece of the body, and once at its end. */
static enum MHD_Result advance(void *data, struct MHD_Connection *connection, const char *path,
                               const char *method, G_GNUC_UNUSED const char *version,
                               const char *piece, size_t *size, void **state)
{
    Daemon *daemon = data;
    Request *request = *state;
    if (!request) {
        *state = request = request_start(daemon, connection, method, path);
        if (!request->response)
            return MHD_YES;
    } else if (*size) {
        take_piece(request, piece, *size);
        *size = 0;
        return MHD_YES;
    } else if (!request->response) {
        daemon->spec.answer(request, daemon->spec.data);
    }
    return mhd.MHD_queue_response(connection, request->status, request->response);
}

Daemon *daemon_start(const DaemonSpec *spec, GError **error)
{
    if (!mhd_load(error))
        return NULL;
    g_autofree Daemon *daemon = g_new0(Daemon, 1);
    daemon->spec = *spec;
    struct MHD_OptionItem tls[] = {
        {spec->certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
         (void *)spec->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)spec->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    daemon->mhd = mhd.MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_NO_LISTEN_SOCKET |
            MHD_USE_ITC | (spec->certificate ? MHD_USE_TLS : 0),
        0, NULL, NULL, advance, daemon, MHD_OPTION_NOTIFY_COMPLETED, request_end, NULL,
        MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)LARGEST_HEAD, MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    if (daemon->mhd)
        return g_steal_pointer(&daemon);
    if (spec->certificate)
        error_usage(error, "the TLS certificate and key are not a matching pair of PEM files");
    else
        error_fail(error, "cannot start the web server");
    return NULL;
}

void daemon_stop(Daemon *daemon)
{
    mhd.MHD_stop_daemon(daemon->mhd);
    g_free(daemon);
}

void daemon_serve(Daemon *daemon, int fd)
{
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof peer;
    getpeername(fd, (struct sockaddr *)&peer, &size);
    mhd.MHD_add_connection(daemon->mhd, fd, (struct sockaddr *)&peer, size);
}
