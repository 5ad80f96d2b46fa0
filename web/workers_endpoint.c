#include "web/workers_endpoint.h"

#include "base/error.h"
#include "controller/store/runs.h"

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
    g_autoptr(json_t) asked =
        json_parse(g_bytes_get_data(body, NULL) ?: "", g_bytes_get_size(body), error);
    if (asked)
        return reply(request, hub_sync(hub, asked, error));
    (*error)->code = ERROR_USAGE;
    g_prefix_error(error, "the sync: ");
    return false;
}

static bool send_job(Hub *hub, Request *request, G_GNUC_UNUSED GBytes *body, GError **error)
{
    return reply(request, hub_job(hub, text_parameter(request, "key"), error));
}

static bool send_content(Hub *hub, Request *request, G_GNUC_UNUSED GBytes *body, GError **error)
{
    Hash hash;
    Fd tarball =
        hash_parameter(request, &hash, error) ? packer_open(hub_packer(hub), &hash, error) : -1;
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
    return build_queue_deliver(hub_build_queue(hub), (LeaseId)number_parameter(request, "lease"),
                               (int)number_parameter(request, "status"),
                               number_parameter(request, "timed_out"), body, error) &&
           reply(request, json_true());
}

typedef struct {
    const char *path;
    bool (*answer)(Hub *hub, Request *request, GBytes *body, GError **error);
    int64_t largest_body;
} Route;

static const Route *find_route(const Request *request)
{
    static const Route routes[] = {
        {WIRE_PREFIX "sync", synchronise, WIRE_LARGEST_SYNC},
        {WIRE_PREFIX "job", send_job, 0},
        {WIRE_PREFIX "content", send_content, 0},
        {WIRE_PREFIX "artifact", take_artifact, WIRE_LARGEST_UPLOAD},
        {WIRE_PREFIX "built", take_build, WIRE_LARGEST_UPLOAD},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (g_str_equal(request_path(request), routes[i].path))
            return &routes[i];
    return NULL;
}

static int64_t largest_body(const Request *request)
{
    const Route *route = find_route(request);
    return route ? route->largest_body : 0;
}

static bool answer_worker(Request *request, void *hub, GError **error)
{
    const Route *route = find_route(request);
    if (!route)
        return error_set(error, ERROR_NOT_FOUND, "there is no such request");
    g_autoptr(GBytes) body = request_body(request, error);
    return body && route->answer(hub, request, body, error);
}

Endpoint workers_endpoint(Hub *hub)
{
    return (Endpoint){WIRE_PREFIX, answer_worker, hub, largest_body};
}
