#include "base/error.h"
#include "controller/run/case_lister.h"
#include "controller/run/target.h"
#include "controller/store/builds.h"
#include "controller/store/names.h"

Product *product_ref(Product *product)
{
    return g_atomic_rc_box_acquire(product);
}

static void product_clear(void *data)
{
    Product *product = data;
    inventory_free(product->files.inventory);
    g_clear_pointer(&product->build, build_free);
    g_free(product->folder);
}

void product_unref(Product *product)
{
    if (product)
        g_atomic_rc_box_release_full(product, product_clear);
}

Product *product_new(Farm *farm, const Revision *revision, Variant variant, Build *build,
                     GError **error)
{
    g_autoptr(Product) product = g_atomic_rc_box_new0(Product);
    product->variant = variant;
    product->build = build;
    product->commit = COMMIT_NONE;

    if (revision->folder) {
        product->folder = g_canonicalize_filename(revision->folder, NULL);
        if (!g_file_test(product->folder, G_FILE_TEST_EXISTS)) {
            error_usage(error, "there is no build at %s", product->folder);
            return NULL;
        }
        product->files.build = product->folder;
        product->files.source = farm->builder ? repo_checkout(builder_repo(farm->builder)) : NULL;
        product->commit = store_local_build(farm->store, product->folder, error);
    } else if (build) {
        product->folder = g_strdup(build->folder);
        product->files = build_files(build);
        product->commit = store_commit(farm->store, revision->commit, revision->local, error);
        if (product->commit &&
            !store_build(farm->store, product->commit, variant, build, revision->local, error))
            return NULL;
    }
    if (!build || build->folder)
        product->files.inventory =
            case_lister_inventory(&(CaseListerSpec){build, farm->scratch, true, farm->cancel});
    return product->commit ? g_steal_pointer(&product) : NULL;
}

Product *product_get(Farm *farm, const Revision *revision, Variant variant, Cancel *cancel,
                     GError **error)
{
    Build *build = NULL;
    if (revision->commit && !revision->folder) {
        if (!farm->builder) {
            error_usage(error, "a commit cannot be built: farm.toml has no [build]");
            return NULL;
        }
        if (!(build = builder_build(farm->builder, revision->commit->sha, variant, cancel, error)))
            return NULL;
    }
    return product_new(farm, revision, variant, build, error);
}
