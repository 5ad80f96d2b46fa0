#include "workers/remote/wire.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/files.h"
#include "base/mask.h"

char *wire_read_token(const char *path, GError **error)
{
    static const char mark[] = "\ufeff";
    g_autofree char *saved = files_read(path, 4 * KIB, NULL, error);
    if (!saved)
        return NULL;
    const char *token = g_strstrip(saved + (g_str_has_prefix(saved, mark) ? strlen(mark) : 0));
    if (*token && !strpbrk(token, "\r\n")) {
        mask_add_secret(token);
        return g_strdup(token);
    }
    error_usage(error, "%s must hold a token, on one line", path);
    return NULL;
}

bool wire_stays_local(const Job *job)
{
    return g_str_equal(job->image.host, "/");
}

json_t *wire_job_to_json(const Job *job, bool cached_image)
{
    json_t *json = job_to_json(job);
    json_object_set_new(json, "cached_image", json_boolean(cached_image));
    return json;
}

Job *wire_job_from_json(const json_t *json, bool *cached_image, GError **error)
{
    *cached_image = json_get_bool(json, "cached_image");
    return job_from_json(json, error);
}

static const char *text_parameter(const json_t *parameters, const char *name)
{
    return json_get_text(parameters, name) ?: "";
}

static int64_t number_parameter(const json_t *parameters, const char *name)
{
    return g_ascii_strtoll(text_parameter(parameters, name), NULL, 10);
}

static bool hash_parameter(const json_t *parameters, Hash *hash, GError **error)
{
    return hash_parse(text_parameter(parameters, "hash"), hash) ||
           error_usage(error, "that is not a hash");
}

char *wire_job_query(const char *key)
{
    return g_strconcat("job?key=", key, NULL);
}

const char *wire_job_parse(const json_t *parameters)
{
    return text_parameter(parameters, "key");
}

char *wire_content_query(const Hash *hash)
{
    return g_strconcat("content?hash=", hash->hex, NULL);
}

bool wire_content_parse(const json_t *parameters, Hash *hash, GError **error)
{
    return hash_parameter(parameters, hash, error);
}

char *wire_artifact_query(const WireArtifact *artifact)
{
    g_autofree char *name = g_uri_escape_string(artifact->name, NULL, FALSE);
    return g_strdup_printf("artifact?run=%" PRId64 "&kind=%d&hash=%s&name=%s", artifact->run,
                           artifact->kind, artifact->hash.hex, name);
}

bool wire_artifact_parse(const json_t *parameters, WireArtifact *artifact, GError **error)
{
    int64_t kind = number_parameter(parameters, "kind");
    *artifact = (WireArtifact){.run = number_parameter(parameters, "run"),
                               .kind = (ArtifactKind)kind,
                               .name = text_parameter(parameters, "name")};
    if (kind < ARTIFACT_LOG || kind > ARTIFACT_LIBRARY || !*artifact->name)
        return error_usage(error, "a file needs a kind and a name");
    return hash_parameter(parameters, &artifact->hash, error);
}

char *wire_build_result_query(const WireBuildResult *result)
{
    return g_strdup_printf("built?lease=%" PRIu64 "&status=%d&timed_out=%d", result->lease,
                           result->status, result->timed_out);
}

WireBuildResult wire_build_result_parse(const json_t *parameters)
{
    return (WireBuildResult){.lease = (LeaseId)number_parameter(parameters, "lease"),
                             .status = (int)number_parameter(parameters, "status"),
                             .timed_out = number_parameter(parameters, "timed_out") != 0};
}
