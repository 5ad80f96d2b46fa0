#include "workers/remote/client.h"

#include "base/error.h"
#include "base/host.h"
#include "base/http_client.h"

enum {
    MOST_SERVER_ERRORS = 3
};
/* The controller may have to pack an image before it can answer. */
static const Micros packing_timeout = 10 * MINUTE;

struct ControllerClient {
    const ControllerAddress *controller;
    char *base;
    bool loopback;
    HttpClient *http;
};

ControllerClient *client_new(const ControllerAddress *controller, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(controller->url, G_URI_FLAGS_NONE, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    bool plain = host && g_str_equal(g_uri_get_scheme(uri), "http");

    if (!host || !*host || !(plain || g_str_equal(g_uri_get_scheme(uri), "https"))) {
        error_usage(error, "'%s' is not a URL like https://host:8420", controller->url);
        return NULL;
    }
    if (plain && !host_name_is_loopback(host)) {
        error_usage(error, "%s would send the token in the clear; beyond loopback, use https://",
                    controller->url);
        return NULL;
    }
    HttpClient *http = http_client_new(controller->token, controller->certificate, error);
    if (!http)
        return NULL;

    ControllerClient *client = g_new(ControllerClient, 1);
    *client = (ControllerClient){controller, g_build_path("/", controller->url, WIRE_PREFIX, NULL),
                                 host_name_is_loopback(host), http};
    return client;
}

void client_free(ControllerClient *client)
{
    http_client_free(client->http);
    g_free(client->base);
    g_free(client);
}

static json_t *call_once(ControllerClient *client, const ClientCall *call, int *status,
                         Cancel *cancel, GError **error)
{
    g_autofree char *url = g_strconcat(client->base, call->path, NULL);
    HttpCall request = {.url = url,
                        .body = call->body,
                        .type = "application/octet-stream",
                        .output = call->output,
                        .idle_timeout = call->once ? CLIENT_TIMEOUT : packing_timeout,
                        .direct = client->loopback};
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) body = http_call(client->http, &request, status, cancel, &cause);

    if (error_is(cause, ERROR_USAGE))
        error_usage(error,
                    "the certificate of %s is not trusted (%s); copy the controller's .farm/tls.crt"
                    " beside the token file, or name it with --ca-file",
                    client->controller->url, cause->message);
    else if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    if (!body)
        return NULL;

    g_autoptr(json_t) answer =
        json_parse(g_bytes_get_data(body, NULL) ?: "", g_bytes_get_size(body), NULL);
    if (*status / 100 == 2 && (answer || call->output))
        return answer ? g_steal_pointer(&answer) : json_null();
    ErrorCode code = *status == 404       ? ERROR_NOT_FOUND
                     : *status / 100 == 4 ? ERROR_USAGE
                                          : ERROR_FAILED;
    error_format(error, code, "%s refused: %s", client->controller->url,
                 json_get_text(answer, "error") ?: "it is not a `farm run --listen`");
    return NULL;
}

json_t *client_call(ControllerClient *client, const ClientCall *call, Cancel *cancel,
                    GError **error)
{
    for (int server_errors = 0;;) {
        g_autoptr(GError) cause = NULL;
        int status = 0;
        json_t *answer = call_once(client, call, &status, cancel, &cause);
        if (answer)
            return answer;
        /* An answer that began, and then broke off, may be the fault of our own disk. */
        server_errors += status == 500 || status == 200;
        if (call->once || !error_is(cause, ERROR_FAILED) || server_errors == MOST_SERVER_ERRORS) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
        if (!cancel_sleep(cancel, SECOND)) {
            error_cancelled(error);
            return NULL;
        }
    }
}

bool client_send_file(ControllerClient *client, const char *path, const char *file, Cancel *cancel,
                      GError **error)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(file, FALSE, error);
    g_autoptr(GBytes) body = mapped ? g_mapped_file_get_bytes(mapped) : NULL;
    g_autoptr(json_t) answer =
        body ? client_call(client, &(ClientCall){.path = path, .body = body}, cancel, error) : NULL;
    return answer != NULL;
}

SyncAnswer *client_sync(ControllerClient *client, const SyncRequest *request, GError **error)
{
    g_autoptr(GBytes) body = sync_request_encode(request);
    g_autoptr(json_t) answer =
        client_call(client, &(ClientCall){.path = "sync", .body = body, .once = true}, NULL, error);
    return answer ? sync_answer_from_json(answer, error) : NULL;
}
