#include "base/struct_type.h"

#include "base/error.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define each_field(field, type)                                                                    \
    for (const StructField *field = (type)->fields;                                                \
         (field) < (type)->fields + (type)->field_count; (field)++)
// NOLINTEND(bugprone-macro-parentheses)

static void *member(const void *value, const StructField *field)
{
    return (char *)value + field->offset;
}

static void clear_field(const StructField *field, void *at)
{
    if (field->kind == MEMBER_TEXT)
        g_clear_pointer((char **)at, g_free);
    else if (field->kind == MEMBER_TEXTS)
        g_clear_pointer((GStrv *)at, g_strfreev);
    else if (field->kind == MEMBER_INTS)
        g_clear_pointer((GArray **)at, g_array_unref);
    else if (field->kind == MEMBER_TEXT_MAP)
        g_clear_pointer((GHashTable **)at, g_hash_table_unref);
    else if (field->kind == MEMBER_STRUCT)
        struct_free(field->type, g_steal_pointer((void **)at));
    else if (field->kind == MEMBER_EMBEDDED)
        struct_clear(field->type, at);
    else if (field->kind == MEMBER_LIST)
        g_clear_pointer((GPtrArray **)at, g_ptr_array_unref);
}

void struct_clear(const StructType *type, void *value)
{
    each_field (field, type)
        clear_field(field, member(value, field));
    memset(value, 0, type->size);
}

void struct_free(const StructType *type, void *value)
{
    if (value)
        struct_clear(type, value);
    g_free(value);
}

GPtrArray *struct_list_new(const StructType *type)
{
    return g_ptr_array_new_with_free_func(type->free);
}

void *struct_list_add(const StructType *type, GPtrArray *list)
{
    void *item = g_malloc0(type->size);
    g_ptr_array_add(list, item);
    return item;
}

static int64_t get_int(const StructField *field, const void *at)
{
    switch (field->kind) {
    case MEMBER_BOOL:
        return *(const bool *)at;
    case MEMBER_INT:
        return *(const int *)at;
    case MEMBER_INT64:
    case MEMBER_UINT64:
        return *(const int64_t *)at;
    default:
        return *(const unsigned *)at;
    }
}

static bool is_zero(const StructField *field, const void *at)
{
    switch (field->kind) {
    case MEMBER_DOUBLE:
        return *(const double *)at == 0;
    case MEMBER_TEXT:
    case MEMBER_TEXTS:
    case MEMBER_INTS:
    case MEMBER_TEXT_MAP:
    case MEMBER_STRUCT:
    case MEMBER_LIST:
        return !*(void *const *)at;
    case MEMBER_ENUM:
        return get_int(field, at) >= field->enum_count;
    case MEMBER_EMBEDDED:
        return false;
    default:
        return get_int(field, at) == 0;
    }
}

static json_t *enum_set_to_json(const StructField *field, unsigned bits)
{
    json_t *names = json_array();
    for (unsigned value = 0; value < field->enum_count; value++)
        if (bits >> value & 1)
            json_array_append_new(names, json_string(field->enum_name(value)));
    return names;
}

static json_t *ints_to_json(const GArray *numbers)
{
    json_t *array = json_array();
    for (guint i = 0; numbers && i < numbers->len; i++)
        json_array_append_new(array, json_integer(g_array_index(numbers, int64_t, i)));
    return array;
}

static void put_text(void *key, void *text, void *object)
{
    json_object_set_new(object, key, json_text(text));
}

static json_t *text_map_to_json(GHashTable *map)
{
    json_t *object = json_object();
    if (map)
        g_hash_table_foreach(map, put_text, object);
    return object;
}

static json_t *field_to_json(const StructField *field, const void *at)
{
    if ((field->null_if_zero || field->kind == MEMBER_ENUM) && is_zero(field, at))
        return json_null();
    switch (field->kind) {
    case MEMBER_BOOL:
        return json_boolean(*(const bool *)at);
    case MEMBER_DOUBLE:
        return json_real(*(const double *)at) ?: json_null(); /* JSON has no NaN. */
    case MEMBER_TEXT:
        return json_text(*(char *const *)at);
    case MEMBER_TEXTS:
        return json_texts(*(const char *const *const *)at);
    case MEMBER_INTS:
        return ints_to_json(*(GArray *const *)at);
    case MEMBER_TEXT_MAP:
        return text_map_to_json(*(GHashTable *const *)at);
    case MEMBER_ENUM:
        return json_string(field->enum_name(*(const unsigned *)at));
    case MEMBER_ENUM_SET:
        return enum_set_to_json(field, *(const unsigned *)at);
    case MEMBER_STRUCT:
        return struct_to_json(field->type, *(void *const *)at);
    case MEMBER_EMBEDDED:
        return struct_to_json(field->type, at);
    case MEMBER_LIST:
        return struct_list_to_json(field->type, *(GPtrArray *const *)at);
    default:
        if (field->as_hex)
            return json_sprintf("0x%" G_GINT64_MODIFIER "x", get_int(field, at));
        return field->as_id ? json_u64((uint64_t)get_int(field, at))
                            : json_integer(get_int(field, at));
    }
}

json_t *struct_to_json(const StructType *type, const void *value)
{
    if (!value)
        return json_null();
    json_t *object = json_object();
    each_field (field, type) {
        const void *at = member(value, field);
        if (field->hidden || (field->omit_if_zero && is_zero(field, at)))
            continue;
        if (field->flat)
            json_object_update_new(object, field_to_json(field, at));
        else
            json_object_set_new_nocheck(object, field->key ?: field->member,
                                        field_to_json(field, at));
    }
    return object;
}

json_t *struct_list_to_json(const StructType *type, const GPtrArray *list)
{
    json_t *array = json_array();
    for (guint i = 0; list && i < list->len; i++)
        json_array_append_new(array, struct_to_json(type, list->pdata[i]));
    return array;
}

bool struct_field_set_int(const StructField *field, void *at, int64_t number)
{
    switch (field->kind) {
    case MEMBER_BOOL:
        *(bool *)at = number != 0;
        return true;
    case MEMBER_INT:
        *(int *)at = (int)number;
        return number == (int)number;
    case MEMBER_ENUM:
        *(unsigned *)at = MIN((unsigned)number, field->enum_count);
        return true;
    case MEMBER_UNSIGNED:
    case MEMBER_ENUM_SET:
        *(unsigned *)at = (unsigned)number;
        return number == (unsigned)number;
    case MEMBER_INT64:
    case MEMBER_UINT64:
        *(int64_t *)at = number;
        return true;
    case MEMBER_DOUBLE:
        *(double *)at = (double)number;
        return true;
    default:
        return false;
    }
}

/* enum_count if there is none of that name. */
static unsigned enum_value(const StructField *field, const json_t *name)
{
    unsigned value = 0;
    while (value < field->enum_count &&
           g_strcmp0(json_string_value(name), field->enum_name(value)) != 0)
        value++;
    return value;
}

static bool read_enum_set(const StructField *field, unsigned *bits, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        unsigned value = enum_value(field, json_array_get(names, i));
        if (value == field->enum_count)
            return false;
        *bits |= 1U << value;
    }
    return json_is_array(names);
}

static bool read_ints(GArray **numbers, const json_t *array)
{
    *numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        if (!json_is_integer(item))
            return false;
        g_array_append_vals(*numbers, &(int64_t){json_integer_value(item)}, 1);
    }
    return json_is_array(array);
}

static bool read_text_map(GHashTable **map, const json_t *object)
{
    const char *key = NULL;
    json_t *text = NULL;
    *map = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    json_object_foreach ((json_t *)object, key, text) {
        if (!json_is_string(text))
            return false;
        g_hash_table_insert(*map, g_strdup(key), g_strdup(json_string_value(text)));
    }
    return json_is_object(object);
}

static bool read_scalar(const StructField *field, void *at, const json_t *json)
{
    switch (field->kind) {
    case MEMBER_BOOL:
        return json_is_boolean(json) && struct_field_set_int(field, at, json_is_true(json));
    case MEMBER_DOUBLE:
        *(double *)at = json_number_value(json);
        return json_is_number(json);
    case MEMBER_TEXT:
        return (*(char **)at = g_strdup(json_string_value(json))) != NULL;
    case MEMBER_TEXTS:
        return json_is_array(json) && (*(GStrv *)at = json_to_strv(json));
    case MEMBER_ENUM:
        return (*(unsigned *)at = enum_value(field, json)) < field->enum_count;
    case MEMBER_INTS:
        return read_ints(at, json);
    case MEMBER_TEXT_MAP:
        return read_text_map(at, json);
    case MEMBER_ENUM_SET:
        return read_enum_set(field, at, json);
    default:
        if (field->as_hex && json_is_string(json))
            return struct_field_set_int(
                field, at, (int64_t)g_ascii_strtoull(json_string_value(json), NULL, 16));
        if (field->as_id && json_is_string(json))
            return struct_field_set_int(field, at, (int64_t)json_to_u64(json));
        return json_is_integer(json) && struct_field_set_int(field, at, json_integer_value(json));
    }
}

static bool read_struct(const StructType *type, void *value, const json_t *json, GError **error)
{
    if (!json_is_object(json))
        return error_set(error, ERROR_DAMAGED, "a %s is not a JSON object", type->name);
    each_field (field, type) {
        const json_t *item =
            field->flat ? json : json_object_get(json, field->key ?: field->member);
        if (!field->hidden && !struct_field_set_json(field, member(value, field), item, error))
            return false;
    }
    return true;
}

bool struct_field_set_json(const StructField *field, void *at, const json_t *json, GError **error)
{
    clear_field(field, at);
    if (!json || json_is_null(json)) {
        if (field->kind == MEMBER_ENUM)
            *(unsigned *)at = field->enum_count;
        return true;
    }
    switch (field->kind) {
    case MEMBER_STRUCT:
        return (*(void **)at = struct_from_json(field->type, json, error)) != NULL;
    case MEMBER_EMBEDDED:
        return read_struct(field->type, at, json, error);
    case MEMBER_LIST:
        return (*(GPtrArray **)at = struct_list_from_json(field->type, json, error)) != NULL;
    default:
        return read_scalar(field, at, json) ||
               error_set(error, ERROR_DAMAGED, "'%s' has the wrong kind of value",
                         field->key ?: field->member);
    }
}

void *struct_from_json(const StructType *type, const json_t *json, GError **error)
{
    void *value = g_malloc0(type->size);
    if (read_struct(type, value, json, error))
        return value;
    struct_free(type, value);
    return NULL;
}

GPtrArray *struct_list_from_json(const StructType *type, const json_t *json, GError **error)
{
    g_autoptr(GPtrArray) list = struct_list_new(type);
    if (!json_is_array(json)) {
        error_set(error, ERROR_DAMAGED, "a list of %s is not a JSON array", type->name);
        return NULL;
    }
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!read_struct(type, struct_list_add(type, list), json_array_get(json, i), error))
            return NULL;
    return g_steal_pointer(&list);
}

const StructField *struct_find_field(const StructType *type, const char *name, size_t *offset)
{
    each_field (field, type) {
        const StructField *found = NULL;
        *offset = 0;
        if (field->flat && field->kind == MEMBER_EMBEDDED)
            found = struct_find_field(field->type, name, offset);
        else if (g_str_equal(field->member, name))
            found = field;
        *offset += field->offset;
        if (found)
            return found;
    }
    return NULL;
}
