#include "controller/stalls/relocate.h"

#include <stdlib.h>

#include "base/list.h"
#include "base/process.h"

enum {
    MOST_CANDIDATES = 2000
};

/* Adds the sites of MODULE that lie in OLD's function. Scouts also hold threads where no learning
 * run has been, so the place at OLD's distance from its symbol is added too. */
static void add_candidates(const Symbolizer *symbolizer, const StallModule *module,
                           const StallInstruction *old, GArray *points)
{
    const char *symbol = old->symbol ? old->symbol->name : NULL;
    g_autoptr(GPtrArray) located = aim_locate(
        symbolizer->job, module, STRINGS(old->location.function, symbol), symbolizer->cancel);
    Place base = place_make(module->identity, 0);

    if (!located)
        return;
    each_record (SymbolsRange, range, (GArray *)located->pdata[0])
        each_record (ProfileSite, site, symbolizer->profile->sites)
            if (site->place >= base + range->start && site->place < base + range->end &&
                points->len < MOST_CANDIDATES)
                records_add(points, PlanPoint, {.place = site->place});
    if (!symbol)
        return;
    each_record (SymbolsRange, range, (GArray *)located->pdata[1])
        if (old->symbol->offset < range->end - range->start && points->len < MOST_CANDIDATES)
            records_add(points, PlanPoint, {.place = base + range->start + old->symbol->offset});
}

/* The PlanPoints in OLD's function: in the module of the same name, or else in any of the
 * program's own. */
static GArray *find_candidates(const Symbolizer *symbolizer, const StallInstruction *old)
{
    const char *file = module_name(old->location.module ?: "");
    GArray *points = records_new(PlanPoint);

    for (int any = 0; any < 2 && points->len == 0; any++)
        each_record (StallModule, module, symbolizer->modules)
            if (any ? !module_is_runtime(module->path)
                    : g_str_equal(module_name(module->path), file))
                add_candidates(symbolizer, module, old, points);
    return points;
}

static bool same_symbol(const StallSymbol *a, const StallSymbol *b)
{
    return a && b && g_strcmp0(a->name, b->name) == 0 && a->offset == b->offset;
}

/* Only a site of a profile has a fingerprint. */
static bool is_same_code(const StallInstruction *old, const StallInstruction *new)
{
    return old->fingerprint && new->fingerprint
               ? old->fingerprint == new->fingerprint
               : same_symbol(old->symbol, new->symbol) && old->location.line == new->location.line;
}

/* Lines move when others are added above, and instructions differ between architectures. So no one
 * property has to match: each that does adds to the score. SITE is NULL if NEW is none. */
static double similarity(const StallInstruction *old, const StallInstruction *new,
                         const ProfileSite *site)
{
    double distance = abs(old->location.line - new->location.line);
    bool same_code = is_same_code(old, new);

    if (!site && !same_symbol(old->symbol, new->symbol))
        return 0;
    return 4 * same_code + 2 * (old->flags == new->flags) +
           4 * (g_strcmp0(old->location.function, new->location.function) == 0) +
           (same_symbol(old->symbol, new->symbol) ? 1 + 2 * same_code : 0) + 3 / (1 + distance) +
           (site ? 2 * ((site->flags & SITE_SHARED) != 0) + (site->count <= RARE_COUNT) : 0);
}

static const StallInstruction *instruction_at(const GPtrArray *stalls, const PlanPoint *point)
{
    each_in (const RecipeStall, stall, stalls) {
        const StallInstruction *instruction = stall->instruction;
        if (instruction && place_make(instruction->module_identity, instruction->location.offset) ==
                               point->place - point->after)
            return instruction;
    }
    return NULL;
}

static Relocation relocate_point(const Symbolizer *symbolizer, const StallInstruction *old,
                                 PlanPoint *point)
{
    uint32_t identity = place_module(point->place);

    if (identity < MODULE_FIRST_FILE || module_find(symbolizer->modules, identity))
        return RELOCATION_EXACT;
    if (!old)
        return RELOCATION_EXACT; /* It held no thread, so it need not be found. */
    if (!old->location.function)
        return RELOCATION_FAILED;

    g_autoptr(GArray) points = find_candidates(symbolizer, old);
    g_autoptr(GPtrArray) candidates = struct_list_new(&recipe_stall_type);
    Relocation result = RELOCATION_FAILED;
    double best = 0;
    symbolize_points(symbolizer, points, candidates);
    for (guint i = 0; i < points->len; i++) {
        const StallInstruction *new = ((RecipeStall *)candidates->pdata[i])->instruction;
        Place place = records_at(points, PlanPoint, i)->place;
        const ProfileSite *site = profile_site(symbolizer->profile, place);
        double score = similarity(old, new, site);
        if (score <= best)
            continue;
        best = score;
        point->after = point->after && site ? site->size : point->after;
        point->place = place + point->after;
        result = is_same_code(old, new) ? RELOCATION_EXACT : RELOCATION_APPROXIMATE;
    }
    return result;
}

Relocation relocate_plan(const Symbolizer *symbolizer, const GPtrArray *stalls, StallPlan *plan)
{
    Relocation worst = RELOCATION_EXACT;

    each_record (PlanPoint, point, plan->points) {
        Relocation result = relocate_point(symbolizer, instruction_at(stalls, point), point);
        worst = MIN(worst, result);
    }
    return worst;
}
