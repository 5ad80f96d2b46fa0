#include "controller/investigate/last_write/calls.h"

#include "base/list.h"
#include "base/process.h"
#include "controller/stalls/aim.h"
#include "triage/core/symbols.h"
#include "triage/name.h"

#define ALLOCATOR_LIBRARIES "libc.so* libc-* ld-musl-* *malloc*"

static GPtrArray *maps_at_failure(WriteSearch *search)
{
    return search_seek(search, timeline_span(search->timeline)->end.position)
               ? guest_maps_read(timeline_debuggee(search->timeline))
               : list_new(g_free);
}

static bool break_at(WriteSearch *search, const GPtrArray *maps, const char *module,
                     const char *function, Traps *traps)
{
    const Job *job = search->run->spec->job;
    g_autofree char *path =
        module ? mounts_follow_links(job->mounts, job->image.host, module) : NULL;
    g_autofree char *host = path ? aim_host_path(job, path) : NULL;
    g_autoptr(GPtrArray) found =
        host ? symbols_locate(&(SymbolsModule){host, job->image.host, SYMBOLS_FILE_OFFSETS},
                              STRINGS(function), search->cancel, NULL)
             : NULL;

    if (!found)
        return false;
    GArray *ranges = found->pdata[0];
    each_record (SymbolsRange, range, ranges)
        if (traps->breakpoint_count < MOST_BREAKPOINTS)
            traps->breakpoints[traps->breakpoint_count++] =
                guest_maps_address(maps, path, range->start);
    return ranges->len > 0;
}

bool calls_find_last(WriteSearch *search, const Frame *frame, const char *function, DebugHit *call)
{
    Landmark end = timeline_span(search->timeline)->end;
    g_autoptr(GPtrArray) maps = maps_at_failure(search);
    Traps traps = {.tid = end.tid};

    return break_at(search, maps, frame->module, function, &traps) &&
           search_last_hit(search, &traps, 0, end.position, call);
}

/* The program may have an allocator of its own, or be linked statically. */
static Traps *break_at_free(WriteSearch *search)
{
    g_autoptr(GPtrArray) maps = maps_at_failure(search);
    g_autofree char *program =
        debuggee_ask_text(timeline_debuggee(search->timeline), REQUEST_PROGRAM);
    Traps *traps = g_new0(Traps, 1);

    break_at(search, maps, program, "free", traps);
    each_in (const GuestMapping, mapping, maps) {
        g_autofree char *name = g_path_get_basename(mapping->path);
        if (mapping->offset == 0 && name_listed(name, ALLOCATOR_LIBRARIES))
            break_at(search, maps, mapping->path, "free", traps);
    }
    return traps;
}

bool calls_find_free(WriteSearch *search, uint64_t block, Position begin, Position end,
                     DebugHit *call)
{
    if (!search->at_free)
        search->at_free = break_at_free(search);
    search->at_free->argument = block;
    return block && search->at_free->breakpoint_count > 0 &&
           search_last_hit(search, search->at_free, begin, end, call);
}
