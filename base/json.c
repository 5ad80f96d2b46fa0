#include "base/json.h"

#include <inttypes.h>

#include "base/error.h"

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string_nocheck(valid);
}

json_t *json_texts(const char *const *texts)
{
    json_t *array = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(array, json_text(*texts));
    return array;
}

GStrv json_to_strv(const json_t *array)
{
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            g_strv_builder_add(texts, json_string_value(json_array_get(array, i)));
    return g_strv_builder_end(texts);
}

json_t *json_u64(uint64_t value)
{
    return json_sprintf("%" PRIu64, value);
}

uint64_t json_to_u64(const json_t *value)
{
    return json_is_string(value) ? g_ascii_strtoull(json_string_value(value), NULL, 10) : 0;
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

char *json_dup_text(const json_t *object, const char *key)
{
    return g_strdup(json_get_text(object, key));
}

int64_t json_get_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool json_get_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

char *json_to_text(const json_t *value)
{
    return json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
}

json_t *json_parse(const char *text, size_t size, GError **error)
{
    json_error_t cause;
    json_t *value = json_loadb(text, size, JSON_DECODE_ANY, &cause);
    if (!value)
        error_format(error, ERROR_FAILED, "bad JSON at line %d: %s", cause.line, cause.text);
    return value;
}
