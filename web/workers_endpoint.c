#include "web/workers_endpoint.h"

#include "base/error.h"
#include "controller/store/runs.h"

/* Takes ANSWER. True, so that a handler can return it. */
static bool reply(Request *request, json_t *answer)
{
    reply_json(request, HTTP_OK, answer);
    json_decref(answer);
    return true;
}

static bool synchronise(Hub *hub, Request *request, GBytes *body, GError **error)
{
    g_autoptr(SyncRequest) asked = sync_request_decode(body, error);
    g_autoptr(SyncAnswer) answer = asked ? hub_sync(hub, asked, error) : NULL;
    return answer && reply(request, sync_answer_to_json(answer));
}

static bool send_job(Hub *hub, Request *request, G_GNUC_UNUSED GBytes *body, GError **error)
{
    bool cached_image = false;
    g_autoptr(Job) job =
        hub_job(hub, wire_job_parse(request_parameters(request)), &cached_image, error);
    return job && reply(request, wire_job_to_json(job, cached_image));
}

static bool send_content(Hub *hub, Request *request, G_GNUC_UNUSED GBytes *body, GError **error)
{
    Hash hash;
    Fd tarball = wire_content_parse(request_parameters(request), &hash, error)
                     ? packer_open(hub_packer(hub), &hash, error)
                     : -1;
    if (tarball >= 0)
        reply_file(request, "application/zstd", tarball);
    return tarball >= 0;
}

static bool take_artifact(Hub *hub, Request *request, GBytes *body, GError **error)
{
    WireArtifact sent;
    if (!wire_artifact_parse(request_parameters(request), &sent, error))
        return false;
    StoredArtifact artifact = {.kind = sent.kind, .name = (char *)sent.name, .hash = sent.hash};
    return store_keep_packed(hub_store(hub), sent.run, &artifact, body, error) &&
           reply(request, json_true());
}

static bool take_build(Hub *hub, Request *request, GBytes *body, GError **error)
{
    WireBuildResult result = wire_build_result_parse(request_parameters(request));
    return build_queue_deliver(hub_build_queue(hub), &result, body, error) &&
           reply(request, json_true());
}

typedef struct {
    const char *path;
    bool (*answer)(Hub *hub, Request *request, GBytes *body, GError **error);
    int64_t largest_body;
} WorkerRoute;

static const WorkerRoute *find_route(const Request *request)
{
    static const WorkerRoute routes[] = {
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
    const WorkerRoute *route = find_route(request);
    return route ? route->largest_body : 0;
}

static bool answer_worker(Request *request, void *hub, GError **error)
{
    const WorkerRoute *route = find_route(request);
    if (!route)
        return error_set(error, ERROR_NOT_FOUND, "there is no such request");
    g_autoptr(GBytes) body = request_body(request, error);
    return body && route->answer(hub, request, body, error);
}

Endpoint workers_endpoint(Hub *hub)
{
    return (Endpoint){WIRE_PREFIX, answer_worker, hub, largest_body};
}
