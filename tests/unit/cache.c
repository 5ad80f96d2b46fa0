#include "base/cache.h"

#include "images/image.h"
#include "tests/support/support.h"

#define LONG_AGO "touch -d '31 days ago' "

static bool fill(G_GNUC_UNUSED const char *folder, G_GNUC_UNUSED void *data,
                 G_GNUC_UNUSED GError **error)
{
    return true;
}

static void assert_shell(const char *folder, const char *script, const char *expected)
{
    g_autofree char *output = support_shell(folder, "%s", script);
    g_assert_cmpstr(output, ==, expected);
}

static void pin(const char *cache, const char *name, const char *owner)
{
    g_autofree char *folder = g_build_filename(cache, name, NULL);
    cache_pin(folder, owner);
}

static void test_only_the_unused_goes(void)
{
    g_autofree char *cache = support_folder();
    g_autofree char *held = g_build_filename(cache, "held", NULL);
    g_autofree char *added = g_build_filename(cache, "added", NULL);
    g_autofree char *gone = g_build_filename(cache, "no such owner", NULL);
    g_autofree char *busy_lock = g_build_filename(cache, "busy.lock", NULL);
    g_free(support_shell(cache, "mkdir held unused pinned orphan recent unknown busy.partial "
                                "killed.partial; touch unused/file"));
    g_assert_true(cache_hold(held));
    pin(cache, "pinned", cache);
    pin(cache, "orphan", gone);
    g_auto(Fd) busy = lock_take(busy_lock, NULL, NULL);
    g_free(support_shell(cache, LONG_AGO "* .uses/held .uses/unused .uses/pinned .uses/orphan;"
                                         "touch -d '29 days ago' .uses/recent"));

    g_assert_false(cache_hold(added));
    g_assert_true(cache_make(added, fill, NULL, NULL, NULL));
    assert_shell(cache, "echo */", "added/ busy.partial/ held/ pinned/ recent/ unknown/");
}

static Image *image_of(const char *folder, const char *name)
{
    g_free(support_shell(folder, "echo %s >file; tar -cf %s.tar file", name, name));
    g_autofree char *path = g_strdup_printf("%s/%s.tar", folder, name);
    Image *image = image_get(&(ImageSpec){IMAGE_TARBALL, .path = path}, ARCH_ARM32, NULL, NULL);
    g_assert_nonnull(image);
    return image;
}

static void test_a_new_image_displaces_those_that_no_farm_needs(void)
{
    g_autofree char *folder = support_folder();
    g_autofree char *cache = g_build_filename(folder, "cache", NULL);
    g_setenv("FARM_CACHE", cache, TRUE);
    g_autoptr(Image) needed = image_of(folder, "needed");
    g_autoptr(Image) outdated = image_of(folder, "outdated");
    image_keep_for(needed, folder);

    /* New files in place of those that this process has locked: as if it had ended long ago. */
    g_free(support_shell(cache, "cd images/.uses; for name in $(ls ..); do rm $name;" LONG_AGO
                                "$name; done"));
    g_autoptr(Image) added = image_of(folder, "added");
    assert_shell(cache, "cat images/*/file | sort | xargs", "added needed");
    assert_shell(cache, "ls images/recipes | grep -vc lock", "3");
    g_unsetenv("FARM_CACHE");
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/cache/only-the-unused-goes", test_only_the_unused_goes);
    g_test_add_func("/cache/a-new-image-displaces-those-that-no-farm-needs",
                    test_a_new_image_displaces_those_that_no_farm_needs);
    return g_test_run();
}
