/* What a worker's cache keeps, and what it lets go. */
#include <sys/time.h>

#include "base/paths.h"
#include "base/units.h"
#include "tests/support/support.h"
#include "workers/remote/content_cache.h"

static Hash hash_of(const char *name)
{
    return hash_bytes(name, strlen(name));
}

static bool fill(const char *folder, G_GNUC_UNUSED void *data, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "data", NULL);
    g_autofree char *text = g_strnfill(MIB, 'x');
    return files_write(path, text, MIB, error);
}

/* Puts a mebibyte in the cache, last used AGE ago. */
static CachePins *add_entry(const char *name, Micros age)
{
    Hash hash = hash_of(name);
    CachePins *pins = cache_pins_new();
    g_assert_true(content_cache_fill(&hash, fill, NULL, pins, NULL, NULL));
    g_autofree char *files = content_cache_path(&hash);
    g_autofree char *size = g_build_filename(files, "../size", NULL);
    struct timeval then = {(clock_wall() - age) / SECOND, 0};
    g_assert_no_errno(utimes(size, (struct timeval[]){then, then}));
    return pins;
}

static bool has(const char *name)
{
    Hash hash = hash_of(name);
    g_autofree char *files = content_cache_path(&hash);
    return g_file_test(files, G_FILE_TEST_IS_DIR);
}

static void test_eviction(void)
{
    g_autoptr(CachePins) running = add_entry("held", 9 * DAY);
    cache_pins_free(add_entry("forgotten", 3 * DAY));
    cache_pins_free(add_entry("older", 2 * HOUR));
    cache_pins_free(add_entry("newer", HOUR));
    cache_pins_free(add_entry("used again", DAY));
    Hash again = hash_of("used again");
    g_autoptr(CachePins) brief = cache_pins_new();
    g_assert_true(content_cache_pin(&again, brief));
    g_clear_pointer(&brief, cache_pins_free);

    content_cache_evict(GIB);
    g_assert_false(has("forgotten"));
    content_cache_evict(7 * MIB / 2);
    g_assert_false(has("older"));
    content_cache_evict(0);
    g_assert_false(has("newer"));
    g_assert_true(has("held") && has("used again"));

    g_clear_pointer(&running, cache_pins_free);
    content_cache_evict(GIB);
    g_assert_false(has("held"));
}

static void test_leftovers(void)
{
    g_autofree char *cache = paths_cache("depot");
    g_autofree char *dead = support_write(cache, "dead.partial/files/half", "");
    g_autofree char *alive = support_write(cache, "alive.partial/files/half", "");
    g_autofree char *lock_path = g_build_filename(cache, "alive.lock", NULL);
    g_auto(Fd) lock = lock_try(lock_path);
    g_assert_cmpint(lock, >=, 0);

    content_cache_evict(GIB);
    g_assert_false(g_file_test(dead, G_FILE_TEST_EXISTS));
    g_assert_true(g_file_test(alive, G_FILE_TEST_EXISTS));
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_autofree char *cache = support_folder();
    g_setenv("FARM_CACHE", cache, TRUE);
    g_test_add_func("/content-cache/eviction", test_eviction);
    g_test_add_func("/content-cache/leftovers", test_leftovers);
    return g_test_run();
}
