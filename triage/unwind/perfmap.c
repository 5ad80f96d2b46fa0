#include "triage/unwind/perfmap.h"

#include "base/files.h"
#include "base/list.h"
#include "base/pattern.h"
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
    Pattern *script_function;
};

/* A runtime writes its map in /tmp, unless it is told to use its working folder. */
static char *read_map(const AddressSpace *space)
{
    static const char *const folders[] = {"/tmp", "."};
    if (space->source->perf_map)
        return files_read(space->source->perf_map, LARGEST_MAP, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *guest = g_strdup_printf("%s/perf-%d.map", folders[i], space->core->pid);
        g_autoptr(GPtrArray) hosts = guest_candidates(space->source, space->abi->arch, guest);
        each_in (char, host, hosts)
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
    map->script_function =
        pattern_new("^\\w+:[~^+*]'?((?:[gs]et )?\\S+)? (.+?):(\\d{1,9})(?::\\d+)?$", NULL);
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

/* V8 writes "JS:~visit /src/app.js:12:7", where the sign tells which compiler made the code. */
static void name_frame(const PerfMap *map, const char *name, Frame *frame)
{
    PatternMatch match;
    if (!pattern_find(map->script_function, name, strlen(name), &match)) {
        frame->function = g_strdup(name);
        return;
    }
    g_autofree char *line = pattern_text(&match, 3);
    frame->function = pattern_text(&match, 1) ?: g_strdup("<anonymous>");
    frame->file = pattern_text(&match, 2);
    frame->line = (int)g_ascii_strtoll(line, NULL, 10);
}

void perfmap_name_frame(const PerfMap *map, uint64_t address, Frame *frame)
{
    /* Code memory is reused, so the last entry counts. */
    for (guint i = map->entries->len; i-- > 0;) {
        const PerfMapEntry *entry = &g_array_index(map->entries, PerfMapEntry, i);
        if (address - entry->start < entry->size) {
            g_autofree char *name = g_strndup(entry->name, MIN(strlen(entry->name), LONGEST_NAME));
            name_frame(map, name, frame);
            return;
        }
    }
}
