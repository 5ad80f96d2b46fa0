/* A table of a struct's members. With it a struct can be freed, written as JSON, read from JSON
 * and read from a query's rows, so that code in between passes typed values:
 *
 *     typedef struct {
 *         ClusterId id;
 *         char *title;
 *         Arch arch;
 *     } Crash;
 *     DECLARE_STRUCT_TYPE(Crash, crash)
 *
 *     STRUCT_TYPE(Crash, crash, FIELD(Crash, id, .as_id = true), FIELD(Crash, title),
 *                 ENUM_FIELD(Crash, arch, arch_name, ARCH_COUNT));
 *
 * That gives crash_type, crash_free(), crash_clear(), g_autoptr(Crash) and g_auto(Crash). A struct
 * owns its strings, its lists and the structs that it points to. */
#pragma once

#include "base/json.h"

typedef struct StructType StructType;

typedef enum {
    MEMBER_BOOL,
    MEMBER_INT,
    MEMBER_UNSIGNED,
    MEMBER_INT64,
    MEMBER_UINT64,
    MEMBER_DOUBLE,
    MEMBER_TEXT,
    MEMBER_TEXTS,    /* A GStrv. */
    MEMBER_INTS,     /* A GArray of int64_t. */
    MEMBER_TEXT_MAP, /* A GHashTable from strings to strings, both of which it owns. */
    MEMBER_ENUM,
    MEMBER_ENUM_SET, /* An unsigned, with a bit for each value. In JSON, a list of names. */
    MEMBER_STRUCT,   /* A pointer, which may be NULL. */
    MEMBER_EMBEDDED, /* A struct within the struct. */
    MEMBER_LIST,     /* A GPtrArray of structs, made by struct_list_new(). NULL is written as []. */
} FieldKind;

typedef struct {
    const char *member;
    size_t offset;
    FieldKind kind;
    const StructType *type;                   /* Of a struct, or of a list's items. */
    const char *(*enum_name)(unsigned value); /* For each value below enum_count. */
    unsigned enum_count;                      /* Any other value is null in JSON and SQL. */

    /* Options, which follow a field macro's own arguments. */
    const char *key; /* The name in JSON, if it is not the member's. */
    bool as_id;      /* A decimal string in JSON, since readers round large numbers. */
    bool as_hex;     /* A string such as "0x1f" in JSON. */
    bool
        null_if_zero; /* 0, false and NULL are null in JSON. NULL strings and structs always are. */
    bool omit_if_zero; /* They are left out of JSON. */
    bool hidden;       /* Never in JSON. */
    bool flat;         /* A struct whose members are written, and read, as if they were ours. */
} StructField;

struct StructType {
    const char *name;
    size_t size;
    const StructField *fields;
    size_t field_count;
    GDestroyNotify free;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
// clang-format off
#define FIELD_AT(Type, name) .member = #name, .offset = offsetof(Type, name)
#define FIELD_IF(Type, name, Expected, field_kind) _Generic(((Type *)0)->name, Expected: field_kind)

/* A bool, a number, a char *, a GStrv, a GArray of int64_t or a GHashTable of strings. Any other
 * type does not compile. */
#define FIELD(Type, name, ...)                                                                     \
    {FIELD_AT(Type, name),                                                                         \
     .kind = _Generic(((Type *)0)->name, bool: MEMBER_BOOL, int: MEMBER_INT, unsigned: MEMBER_UNSIGNED,\
                      int64_t: MEMBER_INT64, uint64_t: MEMBER_UINT64, double: MEMBER_DOUBLE,       \
                      char *: MEMBER_TEXT, char **: MEMBER_TEXTS, GArray *: MEMBER_INTS,           \
                      GHashTable *: MEMBER_TEXT_MAP),                                              \
     __VA_ARGS__}
#define ENUM_FIELD(Type, name, name_of, count, ...)                                                \
    {FIELD_AT(Type, name), .kind = FIELD_IF(Type, name, unsigned, MEMBER_ENUM),                    \
     .enum_name = name_of, .enum_count = count, __VA_ARGS__}
#define ENUM_SET_FIELD(Type, name, name_of, count, ...)                                            \
    {FIELD_AT(Type, name), .kind = FIELD_IF(Type, name, unsigned, MEMBER_ENUM_SET),                \
     .enum_name = name_of, .enum_count = count, __VA_ARGS__}
/* An Inner, or a pointer to one. */
#define STRUCT_FIELD(Type, name, Inner, inner_type, ...)                                           \
    {FIELD_AT(Type, name),                                                                         \
     .kind = _Generic(((Type *)0)->name, Inner *: MEMBER_STRUCT, Inner: MEMBER_EMBEDDED),          \
     .type = &inner_type, __VA_ARGS__}
#define LIST_FIELD(Type, name, item_type, ...)                                                     \
    {FIELD_AT(Type, name), .kind = FIELD_IF(Type, name, GPtrArray *, MEMBER_LIST),                 \
     .type = &item_type, __VA_ARGS__}

#define DECLARE_STRUCT_TYPE(Type, prefix)                                                          \
    extern const StructType prefix##_type;                                                         \
    static inline void prefix##_free(Type *value) { struct_free(&prefix##_type, value); }          \
    static inline void prefix##_clear(Type *value) { struct_clear(&prefix##_type, value); }        \
    G_DEFINE_AUTOPTR_CLEANUP_FUNC(Type, prefix##_free)                                             \
    G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Type, prefix##_clear)

#define STRUCT_TYPE(Type, prefix, ...)                                                             \
    static const StructField prefix##_fields[] = {__VA_ARGS__};                                    \
    const StructType prefix##_type = {#Type, sizeof(Type), prefix##_fields,                        \
                                      G_N_ELEMENTS(prefix##_fields), (GDestroyNotify)prefix##_free}
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

/* Frees what VALUE owns, and zeroes it. */
void struct_clear(const StructType *type, void *value);
void struct_free(const StructType *type, void *value);

/* An empty list that owns its items. */
GPtrArray *struct_list_new(const StructType *type);
/* Appends a zeroed item, and gives it. */
void *struct_list_add(const StructType *type, GPtrArray *list);

/* A NULL value gives null, and a NULL list gives []. */
json_t *struct_to_json(const StructType *type, const void *value);
json_t *struct_list_to_json(const StructType *type, const GPtrArray *list);

/* A member that JSON lacks is zero, and a key that the struct lacks is ignored. A value of the
 * wrong type is ERROR_DAMAGED. */
void *struct_from_json(const StructType *type, const json_t *json, GError **error);
GPtrArray *struct_list_from_json(const StructType *type, const json_t *json, GError **error);

/* For other readers. Finds the member NAME of TYPE, or of a flat struct embedded in it, and sets
 * OFFSET from the start of TYPE. NULL if there is none. */
const StructField *struct_find_field(const StructType *type, const char *name, size_t *offset);
/* These set the member at AT. False if FIELD cannot hold such a value. */
bool struct_field_set_int(const StructField *field, void *at, int64_t number);
bool struct_field_set_json(const StructField *field, void *at, const json_t *json, GError **error);
