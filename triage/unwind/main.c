/* Answers one request from triage/core/helper.h, from standard input to standard output. It lives
 * for milliseconds, so what it opens is left for the end of the process to free. */
#include <stdio.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/list.h"
#include "triage/core/helper.h"
#include "triage/core/symbols.h"
#include "triage/unwind/data_names.h"
#include "triage/unwind/debugfile.h"
#include "triage/unwind/locate.h"
#include "triage/unwind/names.h"
#include "triage/unwind/restore.h"
#include "triage/unwind/stacks.h"
#include "triage/unwind/symtab.h"

/* Far more than the largest real file needs, so that a damaged one cannot take the host's memory.
 */
#define MEMORY_LIMIT ((rlim_t)8 << 30)

static const CoreSource *read_source(const json_t *request)
{
    const json_t *list = json_object_get(request, "mappings");
    PathMapping *mappings = g_new0(PathMapping, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++)
        mappings[i] = (PathMapping){core_helper_get_path(json_array_get(list, i), "guest"),
                                    core_helper_get_path(json_array_get(list, i), "host")};
    CoreSource source = {
        .core = core_helper_get_path(request, "core"),
        .exe = core_helper_get_path(request, "exe"),
        .folder = core_helper_get_path(request, "folder"),
        .mappings = mappings,
        .mapping_count = json_array_size(list),
        .perf_map = core_helper_get_path(request, "perf_map"),
        .search = json_is_true(json_object_get(request, "search")),
        .origin = core_helper_get_path(request, "origin"),
    };
    source.origin = source.origin ?: source.core;
    return g_memdup2(&source, sizeof source);
}

static json_t *list_modules(const AddressSpace *space)
{
    json_t *list = json_array();
    each_in (Module, module, space->modules) {
        if (!module->binary || !module->binary->host)
            continue;
        const Binary *debug = debugfile_find(module->binary);
        json_t *item = json_object();
        core_helper_set_path(item, "guest", module->guest);
        core_helper_set_path(item, "host", module->binary->host);
        core_helper_set_path(item, "debug_guest", debug ? debug->guest : NULL);
        core_helper_set_path(item, "debug_host", debug ? debug->host : NULL);
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *answer_read(const json_t *request, GError **error)
{
    const AddressSpace *space = address_space_open(read_source(request), error);
    if (!space)
        return NULL;
    g_autoptr(Evidence) evidence = evidence_new();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    stacks_read(space, evidence, builder);
    g_auto(GStrv) missing = g_strv_builder_end(builder);
    return json_pack("{so so so}", "evidence", evidence_to_json(evidence), "missing",
                     json_texts((const char *const *)missing), "modules", list_modules(space));
}

static json_t *answer_restore(const json_t *request, GError **error)
{
    const AddressSpace *space = address_space_open(read_source(request), error);
    g_autofree char *path = core_helper_get_path(request, "to");
    if (!space || !restore_core(space, path, error))
        return NULL;
    return json_pack("{so}", "modules", list_modules(space));
}

static Binary *open_module(const json_t *request, GError **error)
{
    const CoreSource *source = read_source(request);
    return binary_open(source->exe, NULL, source, error);
}

static bool wants_offsets(const json_t *request)
{
    return json_get_int(request, "unit") == SYMBOLS_FILE_OFFSETS;
}

static json_t *describe_place(Binary *binary, uint64_t address)
{
    g_autoptr(GPtrArray) frames = names_at(binary, address);
    const Symbol *symbol = symtab_function_at(binary, address);
    return json_pack("{so so so}", "frames", struct_list_to_json(&frame_type, frames), "symbol",
                     json_text(symbol ? symbol->name : NULL), "offset",
                     json_u64(symbol ? address - symbol->start : 0));
}

static json_t *answer_describe(const json_t *request, GError **error)
{
    Binary *binary = open_module(request, error);
    if (!binary)
        return NULL;
    const json_t *places = json_object_get(request, "places");
    json_t *answer = json_array();
    for (size_t i = 0; i < json_array_size(places); i++) {
        uint64_t address = json_to_u64(json_array_get(places, i));
        if (wants_offsets(request) && !binary_address_of(binary, address, &address))
            address = UINT64_MAX;
        json_array_append_new(answer, describe_place(binary, address));
    }
    return answer;
}

static json_t *answer_locate(const json_t *request, GError **error)
{
    Binary *binary = open_module(request, error);
    if (!binary)
        return NULL;
    g_auto(GStrv) names = json_to_strv(json_object_get(request, "names"));
    g_autoptr(GPtrArray) found = locate_code(binary, (const char *const *)names);
    json_t *answer = json_array();
    each_in (GArray, ranges, found) {
        json_t *bounds = json_array();
        for (guint i = 0; i < ranges->len; i++) {
            SymbolsRange range = g_array_index(ranges, SymbolsRange, i);
            const GElf_Phdr *load = binary_load_at(binary, range.start);
            uint64_t shift = wants_offsets(request) ? load->p_offset - load->p_vaddr : 0;
            json_array_append_new(bounds, json_u64(range.start + shift));
            json_array_append_new(bounds, json_u64(range.end + shift));
        }
        json_array_append_new(answer, bounds);
    }
    return answer;
}

static json_t *answer_name_data(const json_t *request, GError **error)
{
    Binary *binary = open_module(request, error);
    if (!binary)
        return NULL;
    const json_t *places = json_object_get(request, "places");
    uint64_t variable = json_to_u64(json_array_get(places, 0));
    uint64_t code = json_to_u64(json_array_get(places, 1));
    g_autofree char *name =
        variable ? data_name_of_variable(binary, variable, code) : data_name_of_field(binary, code);
    return json_pack("{so}", "name", json_text(name));
}

int main(void)
{
    static json_t *(*const answerers[])(const json_t *, GError **) = {
        [CORE_HELPER_READ] = answer_read,           [CORE_HELPER_RESTORE] = answer_restore,
        [CORE_HELPER_DESCRIBE] = answer_describe,   [CORE_HELPER_LOCATE] = answer_locate,
        [CORE_HELPER_NAME_DATA] = answer_name_data,
    };
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* A sanitizer reserves terabytes. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    setrlimit(RLIMIT_DATA, &(struct rlimit){MEMORY_LIMIT, MEMORY_LIMIT});
#endif
    elf_version(EV_CURRENT);

    json_t *request = json_loadf(stdin, 0, NULL);
    uint64_t task = (uint64_t)json_get_int(request, "task");
    if (!request || task >= G_N_ELEMENTS(answerers))
        return EXIT_FAILURE;

    g_autoptr(GError) error = NULL;
    json_t *answer = answerers[task](request, &error);
    json_t *reply =
        answer ? json_pack("{so}", "answer", answer)
               : json_pack("{so si}", "error", json_text(error->message), "code", error->code);
    bool sent = json_dumpf(reply, stdout, JSON_COMPACT) == 0 && fflush(stdout) == 0;
    _Exit(sent ? EXIT_SUCCESS : EXIT_FAILURE);
}
