#include "jobs/job.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/list.h"
#include "base/mask.h"
#include "base/text.h"
#include "base/units.h"

static const char *const engine_names[ENGINE_COUNT + 1] = {"qemu-user", "native", "libvirt"};

const char *engine_kind_name(EngineKind kind)
{
    return engine_names[kind];
}

bool engine_kind_parse(const char *text, EngineKind *kind, GError **error)
{
    g_autofree char *name = g_strdelimit(g_strdup(text), "_ ", '-');
    int index = text_index(name, engine_names, ENGINE_COUNT);
    if (index < 0)
        return error_usage(error, "unknown engine '%s'; choose qemu-user, native or libvirt", text);
    *kind = (EngineKind)index;
    return true;
}

const char *outcome_rules_results(const OutcomeRules *rules)
{
    bool optional = rules->results && g_str_has_prefix(rules->results, RESULTS_IF_ANY);
    return optional ? rules->results + strlen(RESULTS_IF_ANY) : rules->results;
}

Job *job_new(void)
{
    Job *job = g_atomic_rc_box_new0(Job);
    int success = 0;

    job->image.guest = g_strdup("/");
    job->mounts = mounts_new();
    job->limits =
        (Limits){.memory = 4 * GIB, .output = 64 * MIB, .disk = 4 * GIB, .processes = 4096};
    job->rules.pass_codes = g_array_new(FALSE, FALSE, sizeof(int));
    job->rules.skip_codes = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_val(job->rules.pass_codes, success);
    return job;
}

void job_add_mount(Job *job, const char *path)
{
    mounts_set(job->mounts, path, path);
}

/* Members that are alike, for the code that frees, writes and reads them. */
typedef struct {
    const char *name;
    size_t offset;
    bool optional; /* Left out if it is empty, so that jobs which were stored without it keep their
                      keys. */
} JobField;

static const JobField texts[] = {
    {"emulator", offsetof(Job, emulator), false},
    {"cpu", offsetof(Job, cpu), false},
    {"libvirt_uri", offsetof(Job, libvirt_uri), false},
    {"folder", offsetof(Job, folder), false},
    {"results", offsetof(Job, rules.results), false},
    {"case_pattern", offsetof(Job, rules.case_pattern), false},
    {0},
};

static const JobField lists[] = {
    {"command", offsetof(Job, command), false},
    {"env", offsetof(Job, env), false},
    {"pass_env", offsetof(Job, pass_env), false},
    {"crash_files", offsetof(Job, crash_files), false},
    {"pass_patterns", offsetof(Job, rules.pass_patterns), false},
    {"fail_patterns", offsetof(Job, rules.fail_patterns), false},
    {"skip_patterns", offsetof(Job, rules.skip_patterns), false},
    {"expected_crashes", offsetof(Job, rules.expected_crashes), true},
    {"config_args", offsetof(Job, config.args), true},
    {"config_variables", offsetof(Job, config.variables), true},
    {"config_programs", offsetof(Job, config.programs), true},
    {"config_runtimes", offsetof(Job, config.runtimes), true},
    {0},
};

#define TEXT_OF(job, member) G_STRUCT_MEMBER(char *, job, (member)->offset)
#define LIST_OF(job, member) G_STRUCT_MEMBER(GStrv, job, (member)->offset)

void job_seal(Job *job)
{
    for (const JobField *list = lists; list->name; list++)
        if (!LIST_OF(job, list))
            LIST_OF(job, list) = g_new0(char *, 1);

    g_autoptr(json_t) json = job_to_json(job);
    g_autofree char *text = json_to_text(json);
    job->key = hash_bytes(text, strlen(text));
}

Job *job_ref(Job *job)
{
    return g_atomic_rc_box_acquire(job);
}

static void job_clear(void *data)
{
    Job *job = data;
    for (const JobField *text = texts; text->name; text++)
        g_free(TEXT_OF(job, text));
    for (const JobField *list = lists; list->name; list++)
        g_strfreev(LIST_OF(job, list));
    g_free(job->image.guest);
    g_free(job->image.host);
    g_ptr_array_unref(job->mounts);
    g_array_unref(job->rules.pass_codes);
    g_array_unref(job->rules.skip_codes);
    json_decref(job->formats);
}

void job_unref(Job *job)
{
    if (job)
        g_atomic_rc_box_release_full(job, job_clear);
}

static char *word_with_seed(const char *word, uint64_t seed)
{
    GString *filled = g_string_new(NULL);

    for (const char *at = word; *at; at++) {
        if (g_str_has_prefix(at, "{{seed}}") || g_str_has_prefix(at, "{{seed_hex}}")) {
            const char *end = strchr(at, '}') + 1;
            g_string_append_len(filled, at + 1, end - (at + 1));
            at = end;
            continue;
        }
        bool hex = g_str_has_prefix(at, "{seed_hex}");
        bool shell_variable = at > word && at[-1] == '$';
        if (shell_variable || !(hex || g_str_has_prefix(at, "{seed}"))) {
            g_string_append_c(filled, *at);
            continue;
        }
        g_string_append_printf(filled, hex ? "%" PRIx64 : "%" PRIu64, seed);
        at = strchr(at, '}');
    }
    return g_string_free(filled, FALSE);
}

GStrv job_with_seed(GStrv words, uint64_t seed)
{
    GStrv filled = g_new0(char *, g_strv_length(words) + 1);
    for (size_t i = 0; words[i]; i++)
        filled[i] = word_with_seed(words[i], seed);
    return filled;
}

GStrv job_environment(const Job *job, uint64_t seed)
{
    GStrv env = job_with_seed(job->env, seed);
    for (char **name = job->pass_env; *name; name++) {
        mask_add_variable(*name);
        if (g_getenv(*name))
            env = g_environ_setenv(env, *name, g_getenv(*name), TRUE);
    }
    return env;
}

static json_t *mount_to_json(const Mount *mount)
{
    return json_pack("{so so ss}", "guest", json_text(mount->guest), "host", json_text(mount->host),
                     "hash", mount->hash.hex);
}

static bool mount_from_json(Mount *mount, const json_t *json)
{
    g_free(mount->guest);
    mount->guest = json_dup_text(json, "guest");
    mount->host = json_dup_text(json, "host");
    hash_parse(json_get_text(json, "hash"), &mount->hash);
    return mount->guest && mount->host;
}

static json_t *codes_to_json(const GArray *codes)
{
    json_t *array = json_array();
    for (guint i = 0; i < codes->len; i++)
        json_array_append_new(array, json_integer(g_array_index(codes, int, i)));
    return array;
}

static void codes_from_json(GArray *codes, const json_t *array)
{
    g_array_set_size(codes, (guint)json_array_size(array));
    for (guint i = 0; i < codes->len; i++)
        g_array_index(codes, int, i) = (int)json_integer_value(json_array_get(array, i));
}

json_t *job_to_json(const Job *job)
{
    json_t *mounts = json_array();
    each_in (const Mount, mount, job->mounts)
        json_array_append_new(mounts, mount_to_json(mount));

    json_t *json =
        json_pack("{ss ss so so so so sI sI sI si sO*}", "arch", arch_name(job->arch), "engine",
                  engine_kind_name(job->engine), "image", mount_to_json(&job->image), "mounts",
                  mounts, "pass_codes", codes_to_json(job->rules.pass_codes), "skip_codes",
                  codes_to_json(job->rules.skip_codes), "memory", (json_int_t)job->limits.memory,
                  "output", (json_int_t)job->limits.output, "disk", (json_int_t)job->limits.disk,
                  "processes", job->limits.processes, "formats", job->formats);
    for (const JobField *text = texts; text->name; text++)
        json_object_set_new(json, text->name, json_text(TEXT_OF(job, text)));
    for (const JobField *list = lists; list->name; list++)
        if (!list->optional || (LIST_OF(job, list) && *LIST_OF(job, list)))
            json_object_set_new(json, list->name,
                                json_texts((const char *const *)LIST_OF(job, list)));
    return json;
}

Job *job_from_json(const json_t *json, GError **error)
{
    g_autoptr(Job) job = job_new();
    const char *arch = json_get_text(json, "arch");
    const char *engine = json_get_text(json, "engine");
    bool whole = arch && engine && arch_parse(arch, &job->arch, NULL) &&
                 engine_kind_parse(engine, &job->engine, NULL) &&
                 mount_from_json(&job->image, json_object_get(json, "image"));

    const json_t *mounts = json_object_get(json, "mounts");
    for (size_t i = 0; whole && i < json_array_size(mounts); i++) {
        g_ptr_array_add(job->mounts, g_new0(Mount, 1));
        whole = mount_from_json(job->mounts->pdata[i], json_array_get(mounts, i));
    }
    for (const JobField *text = texts; text->name; text++)
        TEXT_OF(job, text) = json_dup_text(json, text->name);
    for (const JobField *list = lists; list->name; list++)
        LIST_OF(job, list) = json_to_strv(json_object_get(json, list->name));
    codes_from_json(job->rules.pass_codes, json_object_get(json, "pass_codes"));
    codes_from_json(job->rules.skip_codes, json_object_get(json, "skip_codes"));
    job->limits = (Limits){json_get_int(json, "memory"), json_get_int(json, "output"),
                           json_get_int(json, "disk"), (int)json_get_int(json, "processes")};
    job->formats = json_incref(json_object_get(json, "formats"));

    if (!whole || !job->folder || !job->command[0]) {
        error_fail(error, "a job's description is incomplete");
        return NULL;
    }
    job_seal(job);
    return g_steal_pointer(&job);
}

Job *job_copy(const Job *job)
{
    g_autoptr(json_t) json = job_to_json(job);
    return job_from_json(json, NULL);
}
