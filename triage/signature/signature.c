#include "triage/signature/signature.h"

#include "base/list.h"

static const struct {
    const char *name;
    size_t offset;
    bool in_key;
    const char *fallback;
} texts[] = {
    {"kind", offsetof(Signature, kind), true, SIGNATURE_KIND_CRASH},
    {"expression", offsetof(Signature, expression), true, NULL},
    {"message", offsetof(Signature, message), true, NULL},
    {"file", offsetof(Signature, file), true, NULL},
    {"column", offsetof(Signature, column), true, NULL},
    {"instance", offsetof(Signature, instance), false, NULL},
    {"origin_caller", offsetof(Signature, freed_in_caller), false, NULL},
    {"origin", offsetof(Signature, freed_in), true, NULL},
    {"module", offsetof(Signature, unnamed_code.module), true, NULL},
    {"address", offsetof(Signature, unnamed_code.address), true, NULL},
    {"scope", offsetof(Signature, test), true, NULL},
    {"suite", offsetof(Signature, suite), false, NULL},
    {"alias", offsetof(Signature, logged_culprit), true, NULL},
    {"key", offsetof(Signature, key), false, ""},
    {"title", offsetof(Signature, title), false, ""},
};

static char **text_at(const Signature *signature, size_t index)
{
    return G_STRUCT_MEMBER_P(signature, texts[index].offset);
}

Signature *signature_alloc(void)
{
    Signature *signature = g_new0(Signature, 1);
    signature->frames = list_new(g_free);
    signature->peers = list_new(g_free);
    return signature;
}

void signature_free(Signature *signature)
{
    if (!signature)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(*text_at(signature, i));
    g_ptr_array_unref(signature->frames);
    g_ptr_array_unref(signature->peers);
    g_free(signature);
}

const char *signature_key(const Signature *signature)
{
    return signature->key;
}

const char *signature_title(const Signature *signature)
{
    return signature->title;
}

bool signature_is_vague(const Signature *signature)
{
    return signature->test &&
           (!signature->suite || g_str_equal(signature->kind, SIGNATURE_KIND_FAILURE));
}

guint signature_first_named(const Signature *signature)
{
    guint index = 0;
    while (index < signature->frames->len &&
           g_str_equal(signature->frames->pdata[index], SIGNATURE_UNNAMED))
        index++;
    return index;
}

const char *signature_culprit(const Signature *signature)
{
    return signature->frames->len && signature_first_named(signature) == 0
               ? signature->frames->pdata[0]
               : NULL;
}

void signature_seal(Signature *signature)
{
    GString *key = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i].in_key)
            g_string_append_printf(key, "%s|", *text_at(signature, i) ?: "");
    g_string_append_printf(key, "%" G_GINT64_MODIFIER "x|", signature->unnamed_code.offset);
    guint depth =
        signature_first_named(signature) + signature->frames_to_match + signature->is_spin * 2;
    for (guint i = 0; i < MIN((guint)signature->own_frames, depth); i++)
        g_string_append_printf(key, "<%s", (char *)signature->frames->pdata[i]);
    each_in (const char, peer, signature->peers)
        g_string_append_printf(key, "&%s", peer);
    if (signature->check_line && !signature->frames->len)
        g_string_append_printf(key, ":%d", signature->check_line);
    /* These come last, and only if they are set, so that the keys of other signatures lack them. */
    if (signature->instance)
        g_string_append_printf(key, "#%s", signature->instance);
    if (signature->suite)
        g_string_append_printf(key, "@%s", signature->suite);
    signature->key = g_utf8_make_valid(key->str, -1);
    g_string_free(key, true);
}

static json_t *names_to_json(const GPtrArray *names)
{
    json_t *array = json_array();
    each_in (const char, name, names)
        json_array_append_new(array, json_text(name));
    return array;
}

static void names_from_json(GPtrArray *names, const json_t *array)
{
    size_t i;
    json_t *name;
    json_array_foreach (array, i, name)
        g_ptr_array_add(names, g_strdup(json_string_value(name) ?: SIGNATURE_UNNAMED));
}

json_t *signature_to_json(const Signature *signature)
{
    json_t *lines = json_array();
    for (int i = 0; i < SIGNATURE_LINES; i++)
        json_array_append_new(lines, json_integer(signature->lines[i]));
    json_t *json =
        json_pack("{so so so si si sb sb sb so so}", "frames", names_to_json(signature->frames),
                  "lines", lines, "peers", names_to_json(signature->peers), "own",
                  signature->own_frames, "decisive", signature->frames_to_match, "lost_top",
                  signature->top_may_be_missing, "wandering", signature->is_spin, "peers_vary",
                  signature->peers_vary, "offset", json_u64(signature->unnamed_code.offset),
                  "caller_offset", json_u64(signature->unnamed_code.caller_offset));
    if (signature->check_line)
        json_object_set_new(json, "check_line", json_integer(signature->check_line));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (*text_at(signature, i))
            json_object_set_new(json, texts[i].name, json_text(*text_at(signature, i)));
    return json;
}

Signature *signature_from_json(const json_t *json)
{
    Signature *signature = signature_alloc();
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *text_at(signature, i) = g_strdup(json_get_text(json, texts[i].name) ?: texts[i].fallback);
    names_from_json(signature->frames, json_object_get(json, "frames"));
    names_from_json(signature->peers, json_object_get(json, "peers"));
    for (int i = 0; i < SIGNATURE_LINES; i++)
        signature->lines[i] =
            (int)json_integer_value(json_array_get(json_object_get(json, "lines"), i));
    signature->own_frames = (int)CLAMP(json_get_int(json, "own"), 0, signature->frames->len);
    signature->check_line = (int)json_get_int(json, "check_line");
    signature->frames_to_match = (int)json_get_int(json, "decisive");
    signature->top_may_be_missing = json_get_bool(json, "lost_top");
    signature->is_spin = json_get_bool(json, "wandering");
    signature->peers_vary = json_get_bool(json, "peers_vary");
    signature->unnamed_code.offset = json_to_u64(json_object_get(json, "offset"));
    signature->unnamed_code.caller_offset = json_to_u64(json_object_get(json, "caller_offset"));
    return signature;
}
