#include "web/workers_endpoint.h"

#include "base/error.h"
#include "base/units.h"
#include "controller/store/runs.h"

static const int64_t largest_upload = 64 * GIB;
static const size_t largest_sync = 256 * MIB;

static const char *text_parameter(const Request *request, const char *name)
{
    return json_get_text(request_parameters(request), name) ?: "";
}

static int64_t number_parameter(const Request *request, const char *name)
{
    return g_ascii_strtoll(text_parameter(request, name), NULL, 10);
}

static bool hash_parameter(const Request *request, Hash *hash, GError **error)
{
    return hash_parse(text_parameter(request, "hash"), hash) ||
           error_usage(error, "that is not a hash");
}

/* Takes ANSWER, which is NULL after an error. */
static bool reply(Request *request, json_t *answer)
{
    if (answer)
        reply_json(request, HTTP_OK, answer);
    json_decref(answer);
    return answer != NULL;
}

static bool synchronise(Hub *hub, Request *request, GBytes *body, GError **error)
{
    size_t size = g_bytes_get_size(body);
    g_autoptr(json_t) asked =
        size && size <= largest_sync ? json_parse(g_bytes_get_data(body, NULL), size, NULL) : NULL;
    return asked ? reply(request, hub_sync(hub, asked, error))
                 : error_usage(error, "a sync is JSON, of at most %s",
                               units_size((int64_t)largest_sync).text);
}

static bool send_job(Hub *hub, Request *request, G_GNUC_UNUSED GBytes *body, GError **error)
{
    return reply(request, hub_job(hub, text_parameter(request, "key"), error));
}

static bool send_content(Hub *hub, Request *request, G_GNUC_UNUSED GBytes *body, GError **error)
{
    Hash hash;
    Fd tarball =
        hash_parameter(request, &hash, error) ? shipping_open(hub_shipping(hub), &hash, error) : -1;
    if (tarball >= 0)
        reply_file(request, "application/zstd", tarball);
    return tarball >= 0;
}

static bool take_artifact(Hub *hub, Request *request, GBytes *body, GError **error)
{
    int64_t kind = number_parameter(request, "kind");
    StoredArtifact artifact = {.kind = (ArtifactKind)kind,
                               .name = (char *)text_parameter(request, "name")};

    if (kind < ARTIFACT_LOG || kind > ARTIFACT_LIBRARY || !*artifact.name)
        return error_usage(error, "a file needs a kind and a name");
    return hash_parameter(request, &artifact.hash, error) &&
           store_keep_packed(hub_store(hub), number_parameter(request, "run"), &artifact, body,
                             error) &&
           reply(request, json_true());
}

static bool take_build(Hub *hub, Request *request, GBytes *body, GError **error)
{
    return errands_deliver(hub_errands(hub), (LeaseId)number_parameter(request, "lease"),
                           (int)number_parameter(request, "status"),
                           number_parameter(request, "timed_out"), body, error) &&
           reply(request, json_true());
}

static bool route(Request *request, void *hub, GError **error)
{
    static const struct {
        const char *path;
        bool (*answer)(Hub *hub, Request *request, GBytes *body, GError **error);
    } routes[] = {
        {WIRE_PREFIX "sync", synchronise},     {WIRE_PREFIX "job", send_job},
        {WIRE_PREFIX "content", send_content}, {WIRE_PREFIX "artifact", take_artifact},
        {WIRE_PREFIX "built", take_build},
    };
    g_autoptr(GBytes) body = request_body(request, error);
    if (!body)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (g_str_equal(request_path(request), routes[i].path))
            return routes[i].answer(hub, request, body, error);
    return error_set(error, ERROR_NOT_FOUND, "there is no such request");
}

Endpoint workers_endpoint(Hub *hub)
{
    return (Endpoint){WIRE_PREFIX, route, hub, largest_upload};
}
