#include "triage/core/symbols.h"

#include "base/list.h"
#include "triage/core/helper.h"

/* Takes LIST, and sends it under KEY. */
static json_t *ask(CoreHelperTask task, const SymbolsModule *module, const char *key, json_t *list,
                   Cancel *cancel, GError **error)
{
    CoreSource source = {.exe = module->path,
                         .mappings = &(PathMapping){"/", module->root},
                         .mapping_count = module->root ? 1 : 0};
    json_t *details = json_pack("{si so}", "unit", module->unit, key, list);
    return core_helper_ask(task, &source, details, cancel, error);
}

static void place_free(SymbolsPlace *place)
{
    g_ptr_array_unref(place->frames);
    g_free(place->symbol);
    g_free(place);
}

static SymbolsPlace *place_from_json(const json_t *json)
{
    const json_t *frames = json_object_get(json, "frames");
    SymbolsPlace *place = g_new0(SymbolsPlace, 1);
    place->frames =
        struct_list_from_json(&frame_type, frames, NULL) ?: struct_list_new(&frame_type);
    place->symbol = json_dup_text(json, "symbol");
    place->symbol_offset = json_to_u64(json_object_get(json, "offset"));
    return place;
}

GPtrArray *symbols_describe(const SymbolsModule *module, const uint64_t *places, size_t count,
                            Cancel *cancel, GError **error)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_u64(places[i]));
    g_autoptr(json_t) answer = ask(CORE_HELPER_DESCRIBE, module, "places", list, cancel, error);
    if (!answer)
        return NULL;

    GPtrArray *described = list_new(place_free);
    for (size_t i = 0; i < json_array_size(answer); i++)
        g_ptr_array_add(described, place_from_json(json_array_get(answer, i)));
    return described;
}

GPtrArray *symbols_locate(const SymbolsModule *module, const char *const *names, Cancel *cancel,
                          GError **error)
{
    g_autoptr(json_t) answer =
        ask(CORE_HELPER_LOCATE, module, "names", json_texts(names), cancel, error);
    if (!answer)
        return NULL;

    GPtrArray *located = list_new(g_array_unref);
    for (size_t i = 0; i < json_array_size(answer); i++) {
        const json_t *bounds = json_array_get(answer, i);
        GArray *ranges = g_array_new(FALSE, FALSE, sizeof(SymbolsRange));
        for (size_t j = 0; j + 1 < json_array_size(bounds); j += 2) {
            SymbolsRange range = {json_to_u64(json_array_get(bounds, j)),
                                  json_to_u64(json_array_get(bounds, j + 1))};
            g_array_append_val(ranges, range);
        }
        g_ptr_array_add(located, ranges);
    }
    return located;
}

char *symbols_name_data(const SymbolsModule *module, uint64_t variable, uint64_t code,
                        Cancel *cancel)
{
    g_autoptr(json_t) answer =
        ask(CORE_HELPER_NAME_DATA, module, "places",
            json_pack("[oo]", json_u64(variable), json_u64(code)), cancel, NULL);
    return answer ? json_dup_text(answer, "name") : NULL;
}
