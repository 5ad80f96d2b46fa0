#include "base/http_client.h"

#include <curl/curl.h>
#include <fcntl.h>

#include "base/error.h"
#include "base/files.h"
#include "base/lazy.h"

// clang-format off
#define CURL_FUNCTIONS(X)                                                                          \
    X(curl_easy_init) X(curl_easy_reset) X(curl_easy_setopt) X(curl_easy_perform)                  \
    X(curl_easy_getinfo) X(curl_easy_strerror) X(curl_easy_cleanup)
// clang-format on
#undef curl_easy_setopt
#undef curl_easy_getinfo
LAZY_LIBRARY(curl, "libcurl.so.4", CURL_FUNCTIONS)

enum {
    LARGEST_IN_MEMORY = 256 << 20
};

struct HttpClient {
    CURL *handle;
    char *authorization;
    char *certificate;
};

HttpClient *http_client_new(const char *token, const char *certificate, GError **error)
{
    if (!curl_load(error))
        return NULL;
    HttpClient *client = g_new(HttpClient, 1);
    *client = (HttpClient){curl.curl_easy_init(),
                           g_strconcat("Authorization:", token ? " Bearer " : NULL, token, NULL),
                           g_strdup(certificate)};
    return client;
}

void http_client_free(HttpClient *client)
{
    curl.curl_easy_cleanup(client->handle);
    g_free(client->authorization);
    g_free(client->certificate);
    g_free(client);
}

typedef struct {
    CURL *handle;
    GByteArray *kept;
    int output;
} Response;

static int status_of(CURL *handle)
{
    long status = 0;
    curl.curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static size_t receive(char *piece, G_GNUC_UNUSED size_t one, size_t size, void *data)
{
    Response *response = data;
    if (response->output >= 0 && status_of(response->handle) / 100 == 2)
        return files_write_all(response->output, piece, size) ? size : 0;
    g_byte_array_append(response->kept, (const guint8 *)piece, (guint)size);
    return response->kept->len <= LARGEST_IN_MEMORY ? size : 0;
}

static int is_cancelled(void *cancel, G_GNUC_UNUSED curl_off_t to_get, G_GNUC_UNUSED curl_off_t got,
                        G_GNUC_UNUSED curl_off_t to_send, G_GNUC_UNUSED curl_off_t sent)
{
    return cancel_is_set(cancel);
}

static void set_options(const HttpClient *client, const HttpCall *call, Cancel *cancel)
{
    CURL *handle = client->handle;
    long idle_timeout = (long)MAX(call->idle_timeout / SECOND, 1);

    curl.curl_easy_reset(handle);
    curl.curl_easy_setopt(handle, CURLOPT_URL, call->url);
    curl.curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl.curl_easy_setopt(handle, CURLOPT_USERAGENT, "farm/" FARM_VERSION);
    curl.curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, idle_timeout);
    curl.curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, idle_timeout);
    curl.curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(call->timeout / MILLISECOND));
    curl.curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl.curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl.curl_easy_setopt(handle, CURLOPT_XFERINFODATA, cancel);
    curl.curl_easy_setopt(handle, CURLOPT_PROXY, call->direct ? "" : NULL);
    if (client->certificate) {
        curl.curl_easy_setopt(handle, CURLOPT_CAINFO, client->certificate);
        curl.curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    if (call->body) {
        size_t size = 0;
        const void *body = g_bytes_get_data(call->body, &size);
        curl.curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl.curl_easy_setopt(handle, CURLOPT_POSTFIELDS, size ? body : "");
    }
}

GBytes *http_call(HttpClient *client, const HttpCall *call, int *status, Cancel *cancel,
                  GError **error)
{
    g_auto(Fd) output =
        call->output ? open(call->output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    if (call->output && output < 0) {
        error_errno(error, "cannot write %s", call->output);
        return NULL;
    }
    g_autoptr(GByteArray) kept = g_byte_array_new();
    g_autofree char *type =
        g_strconcat("Content-Type: ", call->type ? call->type : "application/json", NULL);
    struct curl_slist headers[] = {{type, &headers[1]}, {client->authorization, NULL}};
    Response response = {client->handle, kept, output};
    char detail[CURL_ERROR_SIZE] = "";

    set_options(client, call, cancel);
    curl.curl_easy_setopt(client->handle, CURLOPT_HTTPHEADER, headers);
    curl.curl_easy_setopt(client->handle, CURLOPT_WRITEFUNCTION, receive);
    curl.curl_easy_setopt(client->handle, CURLOPT_WRITEDATA, &response);
    curl.curl_easy_setopt(client->handle, CURLOPT_ERRORBUFFER, detail);
    CURLcode result = curl.curl_easy_perform(client->handle);
    curl.curl_easy_setopt(client->handle, CURLOPT_ERRORBUFFER, NULL);
    *status = status_of(client->handle);

    if (result == CURLE_OK)
        return g_byte_array_free_to_bytes(g_steal_pointer(&kept));
    bool distrusted =
        result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
    error_format(error,
                 cancel_is_set(cancel) ? ERROR_CANCELLED
                 : distrusted          ? ERROR_USAGE
                                       : ERROR_FAILED,
                 "%s", *detail ? detail : curl.curl_easy_strerror(result));
    return NULL;
}

Micros http_retry_after(HttpClient *client)
{
    curl_off_t seconds = 0;
    curl.curl_easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &seconds);
    return CLAMP(seconds, 0, HTTP_LONGEST_RETRY_AFTER / SECOND) * SECOND;
}
