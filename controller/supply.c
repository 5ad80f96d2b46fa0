#include "controller/supply.h"

#include "base/error.h"
#include "base/log.h"
#include "controller/care/gc.h"
#include "controller/store/history.h"

/* Fetching takes about a twentieth of the time, within these bounds. */
static const Micros least_poll = 2 * SECOND;
static const Micros most_poll = 2 * MINUTE;

typedef struct {
    Variant variant;
    Micros age;
} Aged;

struct Supply {
    Farm *farm;
    SupplySpec spec;
    Roster *roster;
    GArray *variants; /* Aged */
    Cancel *cancel;
    GThread *thread;
    size_t cells;
    bool build_failed;
    SupplyState state;
};

static void set_state(Supply *supply, const SupplyState *state)
{
    g_mutex_lock(roster_lock(supply->roster));
    supply->state = *state;
    g_mutex_unlock(roster_lock(supply->roster));
    loop_wake(supply->farm->loop);
}

static Product *build(Supply *supply, const Revision *revision, Variant variant, GError **error)
{
    SupplyState state = {.complete = supply->state.complete};
    if (revision->commit)
        g_snprintf(state.building, sizeof state.building, "building %.10s for %s",
                   revision->commit->sha, arch_name(variant.arch));
    set_state(supply, &state);

    for (bool said = false;; said = true) {
        g_autoptr(GError) cause = NULL;
        Product *product = product_get(supply->farm, revision, variant, supply->cancel, &cause);
        if (!error_is(cause, ERROR_NO_SPACE)) {
            if (cause)
                g_propagate_error(error, g_steal_pointer(&cause));
            return product;
        }
        if (!said)
            log_notice("The disk is full: the build is paused until there is room");
        gc_drop_oldest_build(supply->farm->state);
        if (!cancel_sleep(supply->cancel, 5 * SECOND)) {
            error_cancelled(error);
            return NULL;
        }
    }
}

static bool supply_variant(Supply *supply, const Revision *revision, Variant variant,
                           GError **error)
{
    g_autoptr(Product) product = build(supply, revision, variant, error);
    if (!product)
        return false;

    bool failed = product->build && !product->folder;
    supply->build_failed |= failed;
    if (failed && supply->state.complete) {
        log_notice("%s stays on its last good build: %s (see %s)", arch_name(variant.arch),
                   product->build->problem, product->build->log);
        return true;
    }
    g_autoptr(GArray) cells =
        matrix_cells(supply->farm->project, variant, product->folder, supply->spec.filter, error);
    if (!cells)
        return false;
    if (failed && !cells->len)
        log_notice("Not tested: %s: %s (see %s)", arch_name(variant.arch), product->build->problem,
                   product->build->log);
    supply->cells += cells->len;
    return roster_set_cells(supply->roster, product, cells, error);
}

static int oldest_first(const void *a, const void *b)
{
    Micros first = ((const Aged *)a)->age;
    Micros second = ((const Aged *)b)->age;
    return (first > second) - (first < second);
}

static bool supply_revision(Supply *supply, const Revision *revision, GError **error)
{
    Aged *variants = (Aged *)(void *)supply->variants->data;
    for (guint i = 0; i < supply->variants->len; i++)
        variants[i].age = store_variant_age(supply->farm->store, variants[i].variant);
    g_array_sort(supply->variants, oldest_first);

    if (revision->commit)
        log_notice("Testing %.10s %s", revision->commit->sha, revision->commit->subject);
    for (guint i = 0; i < supply->variants->len; i++)
        if (!supply_variant(supply, revision, variants[i].variant, error))
            return false;
    if (!supply->cells && !supply->build_failed)
        return error_usage(error, "no cell is left to run: `farm plan` lists them");
    set_state(supply, &(SupplyState){.complete = true});
    return true;
}

/* Changes when COMMIT does, or the commit of another repository that goes with it. */
static char *identify(Builder *builder, const Commit *commit)
{
    g_auto(GStrv) others = builder_revisions(builder, commit->sha, NULL);
    g_autofree char *joined = others ? g_strjoinv(" ", others) : NULL;
    return g_strjoin(" ", commit->sha, joined, NULL);
}

/* Whatever goes wrong with a later commit, the farm goes on with the one that it has. */
static void follow(Supply *supply)
{
    Builder *builder = supply->farm->builder;
    g_autofree char *current = identify(builder, supply->spec.revision.commit);
    g_autofree char *said = NULL;

    for (Micros pause = least_poll; cancel_sleep(supply->cancel, pause);) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Commit) tip = NULL;
        Micros started = clock_now();

        if (builder_fetch(builder, supply->cancel, &error))
            tip = repo_resolve(builder_repo(builder), NULL, &error);
        pause = CLAMP((clock_now() - started) * 20, least_poll, most_poll);
        g_autofree char *latest = tip ? identify(builder, tip) : NULL;
        if (tip && !g_str_equal(latest, current) &&
            supply_revision(supply, &(Revision){.commit = tip}, &error)) {
            g_free(current);
            current = g_steal_pointer(&latest);
        }
        if (error && !cancel_is_set(supply->cancel) && g_strcmp0(said, error->message) != 0)
            log_notice("Staying on %.10s: %s", current, error->message);
        g_free(said);
        said = error ? g_strdup(error->message) : NULL;
    }
}

static void *supply_main(void *data)
{
    Supply *supply = data;
    GError *error = NULL;

    if (!supply_revision(supply, &supply->spec.revision, &error))
        set_state(supply, &(SupplyState){.error = error});
    else if (supply->spec.follow)
        follow(supply);
    return error;
}

Supply *supply_start(Farm *farm, const SupplySpec *spec, Roster *roster, GError **error)
{
    g_autoptr(GArray) variants = matrix_variants(farm->project, spec->filter, error);
    if (!variants)
        return NULL;

    Supply *supply = g_new(Supply, 1);
    *supply = (Supply){farm, *spec, roster, g_array_new(FALSE, FALSE, sizeof(Aged)),
                       .cancel = cancel_new(farm->cancel)};
    for (guint i = 0; i < variants->len; i++)
        g_array_append_val(supply->variants,
                           ((Aged){.variant = g_array_index(variants, Variant, i)}));
    supply->thread = g_thread_new("supply", supply_main, supply);
    return supply;
}

void supply_stop(Supply *supply)
{
    cancel_trigger(supply->cancel);
    GError *error = g_thread_join(supply->thread);
    g_clear_error(&error);
    cancel_free(supply->cancel);
    g_array_unref(supply->variants);
    g_free(supply);
}

SupplyState supply_state(const Supply *supply)
{
    return supply->state;
}
