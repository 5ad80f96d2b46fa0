#include "triage/unwind/perfmap.h"

#include "base/files.h"
#include "base/list.h"
#include "triage/unwind/guest.h"

enum {
    LARGEST_MAP = 1 << 30,
    LONGEST_NAME = 1024,
};

typedef struct {
    uint64_t start;
    uint64_t size;
    const char *name;
} PerfMapEntry;

struct PerfMap {
    GArray *entries;
};

static char *read_map(const AddressSpace *space)
{
    if (space->source->perf_map)
        return files_read(space->source->perf_map, LARGEST_MAP, NULL, NULL);
    g_autofree char *guest = g_strdup_printf("/tmp/perf-%d.map", space->core->pid);
    g_autoptr(GPtrArray) hosts = guest_candidates(space->source, space->abi->arch, guest);
    each_in (char, host, hosts) {
        if (g_file_test(host, G_FILE_TEST_IS_REGULAR))
            return files_read(host, LARGEST_MAP, NULL, NULL);
    }
    return NULL;
}

PerfMap *perfmap_open(const AddressSpace *space)
{
    PerfMap *map = g_new0(PerfMap, 1);
    char *rest = read_map(space);
    map->entries = g_array_new(FALSE, FALSE, sizeof(PerfMapEntry));
    if (rest && g_str_has_prefix(rest, "\xef\xbb\xbf"))
        rest += 3;
    for (char *line = NULL; (line = strsep(&rest, "\r\n"));) {
        PerfMapEntry entry = {.start = g_ascii_strtoull(line, &line, 16)};
        entry.size = g_ascii_strtoull(line, &line, 16);
        entry.name = g_strstrip(line);
        if (entry.size && *entry.name)
            g_array_append_val(map->entries, entry);
    }
    return map;
}

char *perfmap_name(const PerfMap *map, uint64_t address)
{
    /* Code memory is reused, so the last entry counts. */
    for (guint i = map->entries->len; i-- > 0;) {
        const PerfMapEntry *entry = &g_array_index(map->entries, PerfMapEntry, i);
        if (address - entry->start < entry->size)
            return g_strndup(entry->name, MIN(strlen(entry->name), LONGEST_NAME));
    }
    return NULL;
}
