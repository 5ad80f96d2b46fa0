/* What jansson lacks. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Any bytes as a string, made valid UTF-8; null for NULL. */
json_t *json_text(const char *text);
json_t *json_texts(const char *const *texts);
GStrv json_to_strv(const json_t *array);

/* 64-bit values travel as decimal strings, since readers round large numbers. */
json_t *json_u64(uint64_t value);
uint64_t json_to_u64(const json_t *value);

/* Members of an object: NULL or 0 where they are missing. */
const char *json_get_text(const json_t *object, const char *key);
char *json_dup_text(const json_t *object, const char *key);
int64_t json_get_int(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);

/* Compact, with sorted keys, so that equal values give equal text. Freed with g_free(). */
char *json_to_text(const json_t *value);
json_t *json_parse(const char *text, size_t size, GError **error);
