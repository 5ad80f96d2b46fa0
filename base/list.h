#pragma once

#include <glib.h>

/* each_in (Frame, frame, frames) { ... } visits the items of a GPtrArray, as `Frame *frame`. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define each_in(Type, item, array)                                                                 \
    for (Type *item = NULL, **item##_at = (Type **)(array)->pdata;                                 \
         item##_at && item##_at < (Type **)(array)->pdata + (array)->len &&                        \
         (item = *item##_at, 1);                                                                   \
         item##_at++)
// NOLINTEND(bugprone-macro-parentheses)

/* A list that owns its items, and frees each with FREE_ITEM. */
#define list_new(free_item)                                                                        \
    g_ptr_array_new_with_free_func((GDestroyNotify)(void (*)(void))(free_item))

/* The strings in LIST, ended by NULL. Valid until LIST changes. */
static inline const char *const *list_strings(GPtrArray *list)
{
    g_ptr_array_add(list, NULL);
    g_ptr_array_steal_index(list, list->len - 1);
    return (const char *const *)list->pdata;
}

/* Takes LIST, and gives up its strings. */
static inline GStrv list_to_strv(GPtrArray *list)
{
    g_ptr_array_add(list, NULL);
    return (GStrv)g_ptr_array_free(list, FALSE);
}
