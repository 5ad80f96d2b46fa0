#include "controller/search/build_feeder.h"

#include "base/error.h"
#include "base/log.h"
#include "controller/maintenance/gc.h"
#include "controller/run/branch.h"
#include "controller/run/build_failure.h"
#include "controller/search/vanished_tests.h"
#include "controller/store/history.h"
#include "controller/store/names.h"

/* The pause between fetches is 20 times as long as the last fetch took, within these bounds. */
static const Micros least_poll = 2 * SECOND;
static const Micros most_poll = 2 * MINUTE;

typedef struct {
    Variant variant;
    Micros age;
} VariantAge;

struct BuildFeeder {
    Farm *farm;
    BuildFeederSpec spec;
    CellQueue *queue;
    GArray *variants; /* VariantAge */
    Cancel *cancel;
    GThread *thread;
    size_t cells;
    bool build_failed;
    int broken_builds;
    Hash installed; /* builder_installed(), when the last revision was fed. */
    BuildFeederState state;
};

static void set_state(BuildFeeder *feeder, const BuildFeederState *state)
{
    g_mutex_lock(cell_queue_lock(feeder->queue));
    feeder->state = *state;
    feeder->state.broken_builds = feeder->broken_builds;
    g_mutex_unlock(cell_queue_lock(feeder->queue));
    loop_wake(feeder->farm->loop);
}

static Product *build(BuildFeeder *feeder, const Revision *revision, Variant variant,
                      GError **error)
{
    BuildFeederState state = {.complete = feeder->state.complete};
    if (revision->commit)
        g_snprintf(state.building, sizeof state.building, "building %.10s for %s",
                   revision->commit->sha, arch_name(variant.arch));
    set_state(feeder, &state);

    for (bool announced = false;; announced = true) {
        g_autoptr(GError) cause = NULL;
        Product *product = product_get(feeder->farm, revision, variant, feeder->cancel, &cause);
        if (!error_is(cause, ERROR_NO_SPACE)) {
            if (cause)
                g_propagate_error(error, g_steal_pointer(&cause));
            return product;
        }
        if (!announced)
            log_notice("The disk is full: the build is paused until there is room");
        gc_drop_oldest_build(feeder->farm->state);
        if (!cancel_sleep(feeder->cancel, 5 * SECOND)) {
            error_cancelled(error);
            return NULL;
        }
    }
}

static bool feed_variant(BuildFeeder *feeder, const Revision *revision, Variant variant,
                         GError **error)
{
    g_autoptr(Product) product = build(feeder, revision, variant, error);
    if (!product)
        return false;

    bool failed = product->build && !product->folder;
    feeder->build_failed |= failed;
    if (failed && build_failure_in(feeder->farm, revision->commit->sha, product)) {
        if (!build_failure_record(feeder->farm, revision->commit->sha, product,
                                  feeder->spec.summary, cell_queue_lock(feeder->queue),
                                  feeder->cancel, error))
            return false;
        feeder->broken_builds++;
    }
    if (failed && feeder->state.complete) {
        log_notice("%s stays on its last good build: %s (see %s)", arch_name(variant.arch),
                   product->build->problem, product->build->log);
        return true;
    }
    g_autoptr(GArray) cells =
        matrix_cells(feeder->farm->project, variant, &product->files, feeder->spec.filter, error);
    if (!cells ||
        (!failed && !vanished_tests_note(feeder->farm, product, feeder->spec.filter, error)))
        return false;
    if (failed && !cells->len)
        log_notice("Not tested: %s: %s (see %s)", arch_name(variant.arch), product->build->problem,
                   product->build->log);
    feeder->cells += cells->len;
    return cell_queue_set_cells(feeder->queue, product, cells, error);
}

static int oldest_first(const void *a, const void *b)
{
    Micros first = ((const VariantAge *)a)->age;
    Micros second = ((const VariantAge *)b)->age;
    return (first > second) - (first < second);
}

static bool feed_revision(BuildFeeder *feeder, const Revision *revision, GError **error)
{
    feeder->installed = builder_installed();
    feeder->build_failed = false;
    VariantAge *variants = (VariantAge *)(void *)feeder->variants->data;
    for (guint i = 0; i < feeder->variants->len; i++)
        variants[i].age = store_variant_age(feeder->farm->store, variants[i].variant);
    g_array_sort(feeder->variants, oldest_first);

    if (revision->commit)
        log_notice("Testing %.10s %s", revision->commit->sha, revision->commit->subject);
    for (guint i = 0; i < feeder->variants->len; i++)
        if (!feed_variant(feeder, revision, variants[i].variant, error))
            return false;
    if (!feeder->cells && !feeder->build_failed)
        return error_usage(error, "no cell is left to run: `farm plan` lists them");
    set_state(feeder, &(BuildFeederState){.complete = true});
    return true;
}

/* Changes when COMMIT does, or the commit of another repository that goes with it. */
static char *revision_key(Builder *builder, const Commit *commit)
{
    g_auto(GStrv) others = builder_revisions(builder, commit->sha, NULL);
    g_autofree char *joined = others ? g_strjoinv(" ", others) : NULL;
    return g_strjoin(" ", commit->sha, joined, NULL);
}

/* Whatever goes wrong with a later commit, the farm goes on with the one that it has. */
static void follow(BuildFeeder *feeder)
{
    Builder *builder = feeder->farm->builder;
    g_autofree char *current = revision_key(builder, feeder->spec.revision.commit);
    g_autofree char *last_error = NULL;

    for (Micros pause = least_poll; cancel_sleep(feeder->cancel, pause);) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Commit) tip = NULL;
        Micros started = clock_now();

        if (builder_fetch(builder, feeder->cancel, &error))
            tip = repo_resolve(builder_repo(builder), NULL, &error);
        pause = CLAMP((clock_now() - started) * 20, least_poll, most_poll);
        g_autofree char *latest = tip ? revision_key(builder, tip) : NULL;
        bool may_be_cured =
            feeder->build_failed && !g_str_equal(feeder->installed.hex, builder_installed().hex);
        if (tip && (may_be_cured || !g_str_equal(latest, current)) &&
            branch_record_tip(feeder->farm->store, builder_repo(builder), tip, &error) &&
            feed_revision(feeder, &(Revision){.commit = tip}, &error)) {
            g_free(current);
            current = g_steal_pointer(&latest);
        }
        if (error && !cancel_is_set(feeder->cancel) && g_strcmp0(last_error, error->message) != 0)
            log_notice("Staying on %.10s: %s", current, error->message);
        g_free(last_error);
        last_error = error ? g_strdup(error->message) : NULL;
    }
}

static void *feeder_main(void *data)
{
    BuildFeeder *feeder = data;
    GError *error = NULL;

    if (!feed_revision(feeder, &feeder->spec.revision, &error))
        set_state(feeder, &(BuildFeederState){.error = error});
    else if (feeder->spec.follow)
        follow(feeder);
    return error;
}

BuildFeeder *build_feeder_start(Farm *farm, const BuildFeederSpec *spec, CellQueue *queue,
                                GError **error)
{
    g_autoptr(GArray) variants = matrix_variants(farm->project, spec->filter, error);
    if (!variants)
        return NULL;

    BuildFeeder *feeder = g_new(BuildFeeder, 1);
    *feeder = (BuildFeeder){farm, *spec, queue, g_array_new(FALSE, FALSE, sizeof(VariantAge)),
                            .cancel = cancel_new(farm->cancel)};
    for (guint i = 0; i < variants->len; i++)
        g_array_append_val(feeder->variants,
                           ((VariantAge){.variant = g_array_index(variants, Variant, i)}));
    feeder->thread = g_thread_new("build feeder", feeder_main, feeder);
    return feeder;
}

void build_feeder_stop(BuildFeeder *feeder)
{
    cancel_trigger(feeder->cancel);
    GError *error = g_thread_join(feeder->thread);
    g_clear_error(&error);
    cancel_free(feeder->cancel);
    g_array_unref(feeder->variants);
    g_free(feeder);
}

BuildFeederState build_feeder_state(const BuildFeeder *feeder)
{
    return feeder->state;
}
