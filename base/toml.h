/* TOML documents, and typed readers whose errors name the place:
 *
 *     farm.toml:14:1: unknown key 'timout'; did you mean 'timeout'?
 *
 * A section is read in one chain. A reader whose key, or whose whole table, is missing leaves its
 * output alone, so set defaults first:
 *
 *     return toml_table(root, "build", &build, error) &&
 *            toml_only(build, STRINGS("command", "timeout"), error) &&
 *            toml_require(build, "command", error) &&
 *            toml_text(build, "command", &step->command, error) &&
 *            toml_time(build, "timeout", &step->timeout, error);
 *
 * Keys are looked up in any letter case, and with - for _. Every error is ERROR_USAGE. A document
 * never changes, so any thread may read it. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/json.h"

enum {
    TOML_SIZE_LIMIT = 4 << 20,
    TOML_DEPTH_LIMIT = 32,
    TOML_VARIABLE_LIMIT = 1000,
};

typedef enum {
    TOML_TABLE,
    TOML_ARRAY,
    TOML_STRING,
    TOML_INTEGER,
    TOML_FLOAT,
    TOML_BOOLEAN,
    TOML_DATE,
} TomlKind;

typedef struct {
    int line;
    int column;
} TomlPlace;

/* A value. The root table owns all the others. */
typedef struct {
    TomlKind kind;
    char *key;        /* Its name in its table; for an array's item, the array's. */
    char *text;       /* A string, or any other plain value as it was written; otherwise NULL. */
    double number;    /* For numbers; 0 or 1 for a boolean. */
    GPtrArray *items; /* Toml: a table's members or an array's items, in the file's order. */
    const char *file;
    TomlPlace place;
    TomlPlace key_place;
} Toml;

void toml_free(Toml *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Toml, toml_free)

/* NULL if TABLE is NULL or lacks KEY. A NULL KEY gives TABLE itself, here and in every reader
 * below, which is how an array's items are read. */
const Toml *toml_get(const Toml *table, const char *key);

/* Sets ERROR to the place of VALUE and a message, and yields false. */
#define toml_fail(value, error, ...) (toml_format_error(value, error, __VA_ARGS__), error_false())
void toml_format_error(const Toml *value, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Puts the place of VALUE before an error that is already set, and yields false:
 * `arch_parse(item->text, &arch, error) || toml_locate(item, error)`. */
#define toml_locate(value, error) (toml_prefix_error(value, error), error_false())
void toml_prefix_error(const Toml *value, GError **error);

/* Refuses any key of TABLE that is not among KEYS. */
bool toml_only(const Toml *table, const char *const *keys, GError **error);

/* Refuses a TABLE that exists but lacks KEY. */
bool toml_require(const Toml *table, const char *key, GError **error);

bool toml_table(const Toml *table, const char *key, const Toml **found, GError **error);

/* These two always set ITEMS, to a new list of Toml that is empty if KEY is missing. A lone table
 * or string counts as a list of one. toml_items() takes what toml_texts() does. */
bool toml_tables(const Toml *table, const char *key, GPtrArray **items, GError **error);
bool toml_items(const Toml *table, const char *key, GPtrArray **items, GError **error);

/* These free what the output held, and give copies. A number counts as text, as it was written. */
bool toml_text(const Toml *table, const char *key, char **text, GError **error);
bool toml_texts(const Toml *table, const char *key, GStrv *texts, GError **error);

/* A path, made absolute: a relative one starts at FOLDER, and ~/ is the home folder. */
bool toml_path(const Toml *table, const char *key, const char *folder, char **path, GError **error);

/* A table of variables, set in ENV (NAME=value) over those that it has. Booleans are 1 and 0. */
bool toml_env(const Toml *table, const char *key, GStrv *env, GError **error);

/* The index of a string among CHOICES, in any case. */
bool toml_choice(const Toml *table, const char *key, const char *const *choices, int *index,
                 GError **error);

bool toml_bool(const Toml *table, const char *key, bool *flag, GError **error);
bool toml_int(const Toml *table, const char *key, int least, int most, int *number, GError **error);
bool toml_number(const Toml *table, const char *key, double least, double most, double *number,
                 GError **error);

/* As base/units.h reads them: "30s" or 30; "2G" or 4096. */
bool toml_time(const Toml *table, const char *key, Micros *time, GError **error);
bool toml_size(const Toml *table, const char *key, int64_t *bytes, GError **error);

json_t *toml_to_json(const Toml *value);
