#pragma once

#include <stdbool.h>

#include "base/json.h"

/* each_item (row, rows) { ... } visits the items of a JSON array, which may be NULL, as
 * `const json_t *row`, with `row_index`. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define each_item(item, array)                                                                     \
    for (const json_t *item##_all = (array), *item = NULL; item##_all; item##_all = NULL)          \
        for (size_t item##_index = 0; (item = json_array_get(item##_all, item##_index));           \
             item##_index++)
// NOLINTEND(bugprone-macro-parentheses)

/* Sets a member of OBJECT. Takes VALUE, and is false if that is NULL, so that readers can chain. */
static inline bool json_put(json_t *object, const char *key, json_t *value)
{
    return json_object_set_new(object, key, value) == 0;
}
