#include "workers/debug/guest_maps.h"

#include "base/list.h"

/* The fields of a line. */
enum {
    START,
    END,
    OFFSET = 3,
    PATH = 6,
    FIELDS,
};

GPtrArray *guest_maps_read(Debuggee *debuggee)
{
    g_autofree char *text = debuggee_ask_text(debuggee, REQUEST_MAPS);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GPtrArray *maps = list_new(g_free);

    for (char **line = lines; *line; line++) {
        char *dash = strchr(*line, '-');
        if (dash)
            *dash = ' ';
        g_auto(GStrv) fields = g_strsplit(*line, " ", FIELDS);
        if (g_strv_length(fields) < FIELDS)
            continue;
        GuestMapping *mapping = g_malloc(sizeof *mapping + strlen(fields[PATH]) + 1);
        mapping->start = g_ascii_strtoull(fields[START], NULL, 16);
        mapping->end = g_ascii_strtoull(fields[END], NULL, 16);
        mapping->offset = g_ascii_strtoull(fields[OFFSET], NULL, 16);
        g_stpcpy(mapping->path, fields[PATH]);
        g_ptr_array_add(maps, mapping);
    }
    return maps;
}

const GuestMapping *guest_maps_find(const GPtrArray *maps, uint64_t address)
{
    each_in (const GuestMapping, mapping, maps)
        if (address >= mapping->start && address < mapping->end)
            return mapping;
    return NULL;
}

/* Without namespaces, the path has the image's own before it. */
uint64_t guest_maps_address(const GPtrArray *maps, const char *path, uint64_t offset)
{
    each_in (const GuestMapping, mapping, maps)
        if (g_str_has_suffix(mapping->path, path) &&
            offset - mapping->offset < mapping->end - mapping->start)
            return mapping->start + (offset - mapping->offset);
    return 0;
}
