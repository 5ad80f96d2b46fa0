#include "controller/nightly/webhook.h"

#include <curl/curl.h>

#include "base/error.h"
#include "base/lazy.h"

#define CURL_FUNCTIONS(X)                                                                          \
    X(curl_easy_init)                                                                              \
    X(curl_easy_setopt)                                                                            \
    X(curl_easy_perform) X(curl_easy_getinfo) X(curl_easy_strerror) X(curl_easy_cleanup)
#undef curl_easy_setopt
#undef curl_easy_getinfo
LAZY_LIBRARY(curl, "libcurl.so.4", CURL_FUNCTIONS)

static size_t discard(G_GNUC_UNUSED char *piece, size_t size, size_t count,
                      G_GNUC_UNUSED void *data)
{
    return size * count;
}

bool webhook_post(const char *url, const json_t *message, Micros timeout, GError **error)
{
    if (!curl_load(error))
        return false;
    g_autofree char *body = json_to_text(message);
    struct curl_slist headers = {(char *)"Content-Type: application/json", NULL};
    CURL *call = curl.curl_easy_init();
    curl.curl_easy_setopt(call, CURLOPT_URL, url);
    curl.curl_easy_setopt(call, CURLOPT_PROTOCOLS_STR, "http,https");
    curl.curl_easy_setopt(call, CURLOPT_USERAGENT, "farm/" FARM_VERSION);
    curl.curl_easy_setopt(call, CURLOPT_HTTPHEADER, &headers);
    curl.curl_easy_setopt(call, CURLOPT_POSTFIELDS, body);
    curl.curl_easy_setopt(call, CURLOPT_WRITEFUNCTION, discard);
    curl.curl_easy_setopt(call, CURLOPT_TIMEOUT_MS, (long)(timeout / MILLISECOND));
    curl.curl_easy_setopt(call, CURLOPT_NOSIGNAL, 1L);

    long status = 0;
    CURLcode result = curl.curl_easy_perform(call);
    curl.curl_easy_getinfo(call, CURLINFO_RESPONSE_CODE, &status);
    curl.curl_easy_cleanup(call);
    if (result != CURLE_OK)
        return error_fail(error, "%s", curl.curl_easy_strerror(result));
    return status / 100 == 2 || error_fail(error, "it answered with status %ld", status);
}
