/* GArrays of the plain records that plans, traces and profiles are made of. */
#pragma once

#include <glib.h>

#include "workers/stalls/format.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define records_new(Type) g_array_new(false, true, sizeof(Type))
#define records_add(array, Type, ...) g_array_append_vals(array, (Type[]){__VA_ARGS__}, 1)
#define records_at(array, Type, index) (&g_array_index(array, Type, index))

/* each_record (PlanPoint, point, points) { ... } visits them as `PlanPoint *point`. */
#define each_record(Type, item, array)                                                             \
    for (Type *item = (Type *)(void *)(array)->data;                                               \
         item && item < (Type *)(void *)(array)->data + (array)->len; item++)

/* Keeps the records for which CONDITION, an expression in ITEM, is true. */
#define records_keep(Type, item, array, condition)                                                 \
    do {                                                                                           \
        guint kept_ = 0;                                                                           \
        each_record (Type, item, array)                                                            \
            if (condition)                                                                         \
                *records_at(array, Type, kept_++) = *item;                                         \
        g_array_set_size(array, kept_);                                                            \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

/* For records that start with a Place. */
int records_compare_places(const void *a, const void *b);
/* Its index among records that are in that order, or -1. */
int records_find(GArray *records, Place place);

void records_write(GByteArray *bytes, GArray *records);

typedef struct {
    const guint8 *at;
    size_t left;
} RecordReader;

/* BYTES may be NULL. The two below are false if it is too short. */
RecordReader records_open(GBytes *bytes);
bool records_take(RecordReader *reader, void *into, size_t size);
bool records_read(RecordReader *reader, GArray *records, uint32_t count);

/* Several arrays, each after its count. */
GBytes *records_pack(GArray *const *arrays, size_t count);
bool records_unpack(GBytes *bytes, GArray *const *arrays, size_t count);
