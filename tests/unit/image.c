#include "images/image.h"

#include "base/error.h"
#include "images/emulator.h"
#include "tests/support/support.h"

static void assert_prints(const char *folder, const char *script, const char *expected)
{
    g_autofree char *output = support_shell(folder, "%s", script);
    g_assert_cmpstr(output, ==, expected);
}

static void test_default_images(void)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Emulator) emulator = emulator_get(arch, NULL, NULL, &error);
        g_assert_no_error(error);
        g_assert_true(emulator->hooks);
        g_assert_null(emulator->defects[0]);
        g_assert_true(arch == ARCH_X86_64 || !emulator->quirks[0]);
        g_autoptr(Image) image = image_get(&(ImageSpec){0}, arch, NULL, &error);
        g_assert_no_error(error);

        g_autofree char *sum = support_shell(
            image->root, "timeout -s KILL 60 '%s' -L . usr/bin/awk 'BEGIN { print 6 * 7 }'",
            emulator->path);
        g_assert_cmpstr(sum, ==, "42");
        assert_prints(image->root,
                      "find . -lname '/*'; test -x bin/sh -a -x bin/bash -a -d usr/lib/debug &&"
                      "test -f etc/ld.so.cache -a ! -s etc/ld.so.cache -a ! -e etc/hostname",
                      "");
    }
}

static void test_package_names(void)
{
    const char *const bad[] = {"", "a b", "-o", "libc6-", "x,y", "Mono", "./x.deb", "?all", "$(x)"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(GError) error = NULL;
        ImageSpec spec = {.packages = (char *[]){(char *)bad[i], NULL}};
        g_assert_null(image_get(&spec, ARCH_ARM32, NULL, &error));
        g_assert_error(error, FARM_ERROR, ERROR_USAGE);
    }
    g_assert_true(image_check_package("libstdc++-12-dev", NULL));
    ImageSpec repeated = {.packages = (char *[]){(char *)"sed", (char *)"bash", NULL}};
    g_assert_true(image_is_ready(&repeated, ARCH_ARM32));
}

static Image *get_tarball(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return image_get(&(ImageSpec){IMAGE_TARBALL, .path = path}, ARCH_AARCH64, NULL, error);
}

static void test_tarballs(void)
{
    g_autofree char *folder = support_folder();
    g_autofree char *cache = g_build_filename(folder, "my cache", NULL);
    g_setenv("FARM_CACHE", cache, TRUE);
    g_free(support_shell(folder,
                         "mkdir -p r/usr/bin r/opt/x && cd r && ln -s /usr/bin bin &&"
                         "echo inside > usr/bin/dash && chmod +x usr/bin/dash &&"
                         "ln -s /bin/dash opt/x/whole && ln -s ../../../../bin/dash opt/x/far &&"
                         "tar -czf ../plain.tgz . && cd .. && tar -cf wrapped.tar r"));
    g_autoptr(Image) plain = get_tarball(folder, "plain.tgz", NULL);
    g_autoptr(Image) wrapped = get_tarball(folder, "wrapped.tar", NULL);
    g_assert_cmpstr(plain->root, ==, wrapped->root);
    assert_prints(plain->root, "cat opt/x/whole opt/x/far bin/sh | xargs", "inside inside inside");

    g_free(support_shell(folder, "echo new > r/opt/new && tar -cf wrapped.tar r &&"
                                 "head -c 700 wrapped.tar > cut.tar"));
    g_autoptr(Image) changed = get_tarball(folder, "wrapped.tar", NULL);
    assert_prints(changed->root, "cat opt/new", "new");

    g_autoptr(GError) error = NULL;
    g_assert_null(get_tarball(folder, "cut.tar", &error));
    g_assert_nonnull(strstr(error->message, "cut.tar"));
    assert_prints(cache, "ls images | wc -l; find . -name '*.partial'", "3");
    g_unsetenv("FARM_CACHE");
}

static void assert_refused(Arch arch, const char *path, const char *cause)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(emulator_get(arch, path, NULL, &error));
    g_assert_error(error, FARM_ERROR, ERROR_USAGE);
    g_assert_nonnull(strstr(error->message, cause));
}

static void test_wrong_emulators(void)
{
    g_autoptr(Emulator) arm = emulator_get(ARCH_ARM32, NULL, NULL, NULL);
    assert_refused(ARCH_AARCH64, arm->path, "is qemu-arm, but aarch64 needs a qemu-aarch64");
    assert_refused(ARCH_AARCH64, "true", "is not a user-mode QEMU");
    assert_refused(ARCH_AARCH64, "/no/qemu", "is missing");
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/image/default-images", test_default_images);
    g_test_add_func("/image/package-names", test_package_names);
    g_test_add_func("/image/tarballs", test_tarballs);
    g_test_add_func("/image/wrong-emulators", test_wrong_emulators);
    return g_test_run();
}
