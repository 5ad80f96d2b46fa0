#include "base/list.h"
#include "triage/signature_parts.h"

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
    g_free(signature->kind);
    g_free(signature->expression);
    g_free(signature->message);
    g_free(signature->file);
    g_ptr_array_unref(signature->frames);
    g_ptr_array_unref(signature->peers);
    g_free(signature->origin);
    g_free(signature->place.module);
    g_free(signature->place.address);
    g_free(signature->scope);
    g_free(signature->key);
    g_free(signature->title);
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
    return signature->scope != NULL;
}

guint signature_first_named(const Signature *signature)
{
    guint index = 0;
    while (index < signature->frames->len && g_str_equal(signature->frames->pdata[index], UNNAMED))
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
    GString *key = g_string_new(signature->kind);
    const char *parts[] = {signature->expression,   signature->message,       signature->file,
                           signature->origin,       signature->place.module, signature->place.address,
                           signature->scope};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append_printf(key, "|%s", parts[i] ?: "");
    g_string_append_printf(key, "|%" G_GINT64_MODIFIER "x|", signature->place.offset);
    guint depth = signature_first_named(signature) + signature->decisive + signature->wandering * 2;
    for (guint i = 0; i < MIN(signature->frames->len, depth); i++)
        g_string_append_printf(key, "<%s", (char *)signature->frames->pdata[i]);
    each_in (const char, peer, signature->peers)
        g_string_append_printf(key, "&%s", peer);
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
        g_ptr_array_add(names, g_strdup(json_string_value(name) ?: UNNAMED));
}

json_t *signature_to_json(const Signature *s)
{
    return json_pack("{so so so so so si sb sb so so so so so so so so so}", "kind",
                     json_text(s->kind), "expression", json_text(s->expression), "message",
                     json_text(s->message), "file", json_text(s->file), "frames",
                     names_to_json(s->frames), "decisive", s->decisive, "lost_top", s->lost_top,
                     "wandering", s->wandering, "peers", names_to_json(s->peers), "origin",
                     json_text(s->origin), "module", json_text(s->place.module), "offset",
                     json_u64(s->place.offset), "caller_offset", json_u64(s->place.caller_offset),
                     "address", json_text(s->place.address), "scope", json_text(s->scope), "key",
                     json_text(s->key), "title", json_text(s->title));
}

Signature *signature_from_json(const json_t *json)
{
    Signature *signature = signature_alloc();
    signature->kind = g_strdup(json_get_text(json, "kind") ?: KIND_CRASH);
    signature->expression = json_dup_text(json, "expression");
    signature->message = json_dup_text(json, "message");
    signature->file = json_dup_text(json, "file");
    names_from_json(signature->frames, json_object_get(json, "frames"));
    signature->decisive = (int)json_get_int(json, "decisive");
    signature->lost_top = json_is_true(json_object_get(json, "lost_top"));
    signature->wandering = json_is_true(json_object_get(json, "wandering"));
    names_from_json(signature->peers, json_object_get(json, "peers"));
    signature->origin = json_dup_text(json, "origin");
    signature->place = (Place){
        json_dup_text(json, "module"),
        json_to_u64(json_object_get(json, "offset")),
        json_to_u64(json_object_get(json, "caller_offset")),
        json_dup_text(json, "address"),
    };
    signature->scope = json_dup_text(json, "scope");
    signature->key = g_strdup(json_get_text(json, "key") ?: "");
    signature->title = g_strdup(json_get_text(json, "title") ?: "");
    return signature;
}
