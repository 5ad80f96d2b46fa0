#include "base/archive.h"

#include "base/error.h"
#include "base/hash.h"
#include "tests/support/support.h"

static char *in(const char *folder, const char *name)
{
    return g_build_filename(folder, name, NULL);
}

static void run(const char *folder, const char *script)
{
    g_free(support_shell(folder, "%s", script));
}

static void test_round_trip(const void *name)
{
    g_autofree char *folder = support_folder();
    run(folder, "mkdir -p 'tree/a b/пусто' tree/.git && cd tree && echo text > 'a b/файл' && "
                "seq 100000 > big && chmod +x big && ln -s /etc/none link && : > .git/config");
    g_autofree char *tree = in(folder, "tree");
    g_autofree char *archive = in(folder, name);
    g_autofree char *copy = in(folder, "copy");
    const char *const skip[] = {".git", NULL};
    g_autoptr(GError) error = NULL;
    archive_pack(tree, skip, archive, &error);
    g_assert_no_error(error);
    archive_unpack(archive, copy, &error);
    g_assert_no_error(error);

    Hash before;
    Hash after;
    g_assert_true(hash_tree(tree, skip, &before, NULL) && hash_tree(copy, NULL, &after, NULL));
    g_assert_cmpstr(before.hex, ==, after.hex);
}

static void test_stays_in_its_folder(void)
{
    g_autofree char *folder = support_folder();
    run(folder,
        "mkdir outside made && cd made && echo x > file && ln -s \"$PWD/../outside\" link &&"
        "tar -P -cf ../dots.tar --transform 's,file,../outside/file,' file &&"
        "tar -P -cf ../link.tar --transform 's,^file,link/file,' link file &&"
        "tar -P -cf ../whole.tar --transform \"s,file,$PWD/../outside/file,\" file");
    for (const char *const *name = (const char *const[]){"dots.tar", "link.tar", "whole.tar", NULL};
         *name; name++) {
        g_autofree char *archive = in(folder, *name);
        g_autofree char *into = g_strconcat(archive, ".out", NULL);
        g_assert_false(archive_unpack(archive, into, NULL));
        run(folder, "test ! -e outside/file");
    }
}

static void test_damage_is_an_error(void)
{
    g_autofree char *folder = support_folder();
    run(folder, "seq 200000 > big && tar -czf - big | head -c 100000 > cut.tar.gz");
    for (const char *const *name = (const char *const[]){"cut.tar.gz", "big", "none", NULL}; *name;
         name++) {
        g_autofree char *archive = in(folder, *name);
        g_autofree char *into = in(folder, "out");
        g_autoptr(GError) error = NULL;
        g_assert_false(archive_unpack(archive, into, &error));
        g_assert_nonnull(strstr(error->message, *name));
    }
}

static char *listing(const char *folder, const char *file)
{
    g_autofree char *path = in(folder, file);
    g_autoptr(ArchiveReader) reader = archive_reader_open(path, NULL);
    GString *seen = g_string_new(NULL);
    for (const char *name; archive_reader_next(reader, &name, NULL) && name;) {
        char text[16] = "";
        g_assert_cmpint(archive_reader_read(reader, text, sizeof text - 1, NULL), >, 0);
        g_string_append_printf(seen, "%s=%s;", name, text);
    }
    return g_string_free(seen, FALSE);
}

static void test_reader(void)
{
    g_autofree char *folder = support_folder();
    run(folder, "mkdir d && printf 1 > d/a && printf 2 > b && tar -cJf t.txz d b && gzip b");
    g_autofree char *of_archive = listing(folder, "t.txz");
    g_autofree char *of_compressed = listing(folder, "b.gz");
    g_assert_cmpstr(of_archive, ==, "d/a=1;b=2;");
    g_assert_cmpstr(of_compressed, ==, "=2;");
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_data_func("/archive/round-trip/tar", "a.tar", test_round_trip);
    g_test_add_data_func("/archive/round-trip/gzip", "a.TAR.GZ", test_round_trip);
    g_test_add_data_func("/archive/round-trip/zstd", "a.tar.zst", test_round_trip);
    g_test_add_data_func("/archive/round-trip/zip", "a.zip", test_round_trip);
    g_test_add_data_func("/archive/round-trip/cpio", "a.cpio", test_round_trip);
    g_test_add_func("/archive/stays-in-its-folder", test_stays_in_its_folder);
    g_test_add_func("/archive/damage-is-an-error", test_damage_is_an_error);
    g_test_add_func("/archive/reader", test_reader);
    return g_test_run();
}
