#include "workers/stalls/records.h"

#include <stdlib.h>
#include <string.h>

int records_compare_places(const void *a, const void *b)
{
    Place first = *(const Place *)a, second = *(const Place *)b;
    return (first > second) - (first < second);
}

int records_find(GArray *records, Place place)
{
    size_t size = g_array_get_element_size(records);
    if (records->len == 0)
        return -1;
    const char *found = bsearch(&place, records->data, records->len, size, records_compare_places);
    return found ? (int)((found - records->data) / size) : -1;
}

void records_write(GByteArray *bytes, GArray *records)
{
    if (records->len > 0)
        g_byte_array_append(bytes, (const guint8 *)records->data,
                            records->len * g_array_get_element_size(records));
}

RecordReader records_open(GBytes *bytes)
{
    RecordReader reader = {0};
    if (bytes)
        reader.at = g_bytes_get_data(bytes, &reader.left);
    return reader;
}

bool records_take(RecordReader *reader, void *into, size_t size)
{
    if (!reader->at || size > reader->left)
        return false;
    memcpy(into, reader->at, size);
    reader->at += size;
    reader->left -= size;
    return true;
}

bool records_read(RecordReader *reader, GArray *records, uint32_t count)
{
    size_t size = (size_t)count * g_array_get_element_size(records);
    if (size > reader->left)
        return false;
    g_array_set_size(records, count);
    return count == 0 || records_take(reader, records->data, size);
}

GBytes *records_pack(GArray *const *arrays, size_t count)
{
    GByteArray *bytes = g_byte_array_new();
    uint32_t format = STALL_FORMAT;

    g_byte_array_append(bytes, (const guint8 *)&format, sizeof format);
    for (size_t i = 0; i < count; i++) {
        g_byte_array_append(bytes, (const guint8 *)&arrays[i]->len, sizeof arrays[i]->len);
        records_write(bytes, arrays[i]);
    }
    return g_byte_array_free_to_bytes(bytes);
}

bool records_unpack(GBytes *bytes, GArray *const *arrays, size_t count)
{
    RecordReader reader = records_open(bytes);
    uint32_t format, length;

    if (!records_take(&reader, &format, sizeof format) || format != STALL_FORMAT)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!records_take(&reader, &length, sizeof length) ||
            !records_read(&reader, arrays[i], length))
            return false;
    return reader.left == 0;
}
