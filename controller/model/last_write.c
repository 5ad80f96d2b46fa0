#include "controller/model/last_write.h"

#include <inttypes.h>

#include "base/list.h"
#include "controller/model/race.h"

static const struct {
    const char *name;
    const char *phrase;
} kinds[WRITE_KIND_COUNT] = {
    [WRITE_POINTER] = {"pointer", "wrote the bad pointer"},
    [WRITE_COPY] = {"copy", "copied the bad pointer"},
    [WRITE_FREE] = {"free", "freed the block"},
    [WRITE_UNMAP] = {"unmap", "unmapped or protected the memory"},
    [WRITE_DAMAGE] = {"damage", "overwrote a word of the allocator's"},
    [WRITE_STALE] = {"stale", "stored the pointer that went stale"},
    [WRITE_REUSE] = {"reuse", "reused the memory"},
};

const char *write_kind_name(WriteKind kind)
{
    return kinds[kind].name;
}

STRUCT_TYPE(LastWrite, last_write, ENUM_FIELD(LastWrite, kind, write_kind_name, WRITE_KIND_COUNT),
            FIELD(LastWrite, address, .as_hex = true), FIELD(LastWrite, thread),
            FIELD(LastWrite, thread_name), FIELD(LastWrite, by_other_thread),
            STRUCT_FIELD(LastWrite, location, CodeLocation, code_location_type, .flat = true),
            FIELD(LastWrite, code), LIST_FIELD(LastWrite, frames, race_frame_type),
            FIELD(LastWrite, position), FIELD(LastWrite, run_hash, .as_hex = true));

static const char *phrase_of(const LastWrite *write)
{
    return kinds[write->kind % WRITE_KIND_COUNT].phrase;
}

char *last_write_heading(const LastWrite *write)
{
    const char *name = write->thread_name;
    return g_strdup_printf("%s thread%s%s%s %s, at %#" PRIx64,
                           write->by_other_thread ? "Another" : "The failing", name ? " (" : "",
                           name ?: "", name ? ")" : "", phrase_of(write), write->address);
}

char *last_write_summary(const LastWrite *write)
{
    g_autofree char *where = code_location_with_function(&write->location);
    return g_strdup_printf("%s %s", where ?: "generated code", phrase_of(write));
}

const Frame *last_write_culprit(const LastWrite *write)
{
    each_in (const Frame, frame, write->frames) {
        CodeLocation location = code_location_of_frame(frame);
        if (code_location_same(&location, &write->location))
            return frame;
    }
    return NULL;
}
