#include <signal.h>
#include <stdlib.h>

#include "base/blobs.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/process.h"
#include "base/random.h"
#include "base/text.h"
#include "base/units.h"
#include "tests/support/support.h"

static void test_times_and_sizes(void)
{
    static const struct {
        const char *text;
        Micros time;
    } good[] = {{"30s", 30 * SECOND},
                {" 1H 30Min ", 90 * MINUTE},
                {"1.5 hours", 90 * MINUTE},
                {"250ms", 250 * MILLISECOND},
                {"7", 7 * SECOND}};
    int64_t value = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        g_assert_true(units_parse_time(good[i].text, &value, NULL));
        g_assert_cmpint(value, ==, good[i].time);
    }
    for (const char *const *bad =
             STRINGS("", "s", "-1s", "1h30", "1,5h", "1.2.3s", "3 parsecs", "99999999999999d");
         *bad; bad++)
        g_assert_false(units_parse_time(*bad, &value, NULL));
    g_assert_true(units_parse_size("1.5 GiB", &value, NULL));
    g_assert_cmpint(value, ==, 1536 * MIB);
    g_assert_cmpstr(units_count(1002003).text, ==, "1,002,003");
    g_assert_cmpstr(units_rate(25, 2 * SECOND).text, ==, "12.5/s");
    g_assert_cmpstr(units_rate(11, 440 * SECOND).text, ==, "1.5/min");
    g_assert_cmpstr(units_rate(1, 30 * MINUTE).text, ==, "2.0/h");
    g_assert_cmpstr(units_rate(0, MINUTE).text, ==, "0.0/s");
}

static void test_any_bytes_print_safely_and_survive_a_shell(void)
{
    Random random = {1};
    for (int round = 0; round < 2000; round++) {
        char raw[24] = {0};
        for (size_t i = random_below(&random, sizeof raw); i-- > 0;)
            raw[i] = (char)(1 + random_below(&random, 255));

        g_autofree char *line = text_one_line(raw, 10);
        g_assert_true(g_utf8_validate(line, -1, NULL));
        g_assert_cmpint(g_utf8_strlen(line, -1), <=, 10);
        for (const char *at = line; *at; at = g_utf8_next_char(at))
            g_assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));

        g_autofree char *joined = text_shell_join(STRINGS("x", raw));
        g_auto(GStrv) words = NULL;
        g_assert_true(g_shell_parse_argv(joined, NULL, &words, NULL));
        g_assert_cmpstr(words[1], ==, raw);
    }
}

static void test_ci_commands_are_not_printed(void)
{
    g_autofree char *text = text_printable("a ##[error]b\n  ::add-mask::c\nstd::sort");
    g_assert_cmpstr(text, ==, "a \\x23#[error]b\n  \\x3a:add-mask::c\nstd::sort");
}

static void test_blobs_come_back_whole_or_fail(void)
{
    g_autofree char *folder = support_folder();
    g_autofree char *copy = g_build_filename(folder, "copy", NULL);
    Random random = {2};

    for (int round = 0; round < 30; round++) {
        size_t size = round ? random_below(&random, 600000) : 0;
        g_autofree char *data = g_malloc0(size + 1);
        for (size_t i = 0; i < size / 2; i += 1 + random_below(&random, 9000))
            data[i] = (char)random_next(&random);

        Hash hash;
        Hash again;
        g_assert_true(files_write(copy, data, size, NULL));
        g_assert_true(blobs_put_file(folder, copy, &hash, NULL));
        g_assert_true(files_remove(copy, NULL));
        g_assert_true(blobs_extract(folder, &hash, copy, NULL));
        g_assert_true(hash_file(copy, &again, NULL));
        g_assert_cmpstr(again.hex, ==, hash_bytes(data, size).hex);

        g_autofree char *path = blobs_path(folder, &hash);
        g_free(support_shell(folder, "truncate -s -2 '%s'", path));
        g_assert_true(!size || blobs_measure(folder, &hash, NULL) < 0);
    }
}

static void test_process_takes_its_children_with_it(void)
{
    g_auto(ProcessResult) result = {0};
    ProcessSpec spec = {
        .argv = STRINGS("sh", "-c", "sleep 600 & echo $!; cat; echo \"$X\" >&2; exit 3"),
        .env = STRINGS("X=a b"),
        .input = "in"};

    g_assert_true(process_run(&spec, NULL, &result, NULL));
    g_assert_cmpint(result.status, ==, 3);
    g_assert_true(g_str_has_suffix(result.output->str, "\nin"));
    g_assert_cmpstr(result.errors->str, ==, "a b\n");
    g_free(support_shell("/", "while grep -qs sleep /proc/%ld/cmdline; do sleep 0.05; done",
                         strtol(result.output->str, NULL, 10)));

    process_result_clear(&result);
    spec = (ProcessSpec){.argv = STRINGS("sleep", "600"), .timeout = MILLISECOND};
    g_assert_true(process_run(&spec, NULL, &result, NULL));
    g_assert_true(result.timed_out);
    g_assert_cmpint(result.status, ==, 128 + SIGKILL);
}

static bool fill(const char *folder, void *data, GError **error)
{
    int *calls = data;
    g_free(support_write(folder, (*calls)++ ? "whole" : "half", ""));
    return *calls > 1 || error_fail(error, "broke off");
}

static void test_half_made_folder_is_never_seen(void)
{
    g_autofree char *parent = support_folder();
    g_autofree char *folder = g_build_filename(parent, "made", NULL);
    int calls = 0;

    g_assert_false(lock_make_once(folder, fill, &calls, NULL, NULL));
    g_assert_false(g_file_test(folder, G_FILE_TEST_EXISTS));
    g_assert_true(lock_make_once(folder, fill, &calls, NULL, NULL));
    g_assert_true(lock_make_once(folder, fill, &calls, NULL, NULL));
    g_assert_cmpint(calls, ==, 2);
    g_auto(GStrv) names = files_list(folder, NULL);
    g_assert_cmpstrv(names, STRINGS("whole"));
}

static void test_trees_copy_and_go_without_following_links(void)
{
    g_autofree char *folder = support_folder();
    g_free(support_shell(folder, "mkdir -p a/sub kept; echo 1 >kept/file; echo 2 >'a/sub/x y';"
                                 "chmod +x a/sub/*; ln -s ../kept a/link; chmod 500 a/sub"));
    g_autofree char *from = g_build_filename(folder, "a", NULL);
    g_autofree char *to = g_build_filename(folder, "b", NULL);
    Hash original;
    Hash copied;

    g_assert_true(files_copy(from, to, NULL));
    g_assert_true(hash_tree(from, NULL, &original, NULL) && hash_tree(to, NULL, &copied, NULL));
    g_assert_cmpstr(original.hex, ==, copied.hex);
    g_assert_true(files_remove(from, NULL) && files_remove(to, NULL));
    g_autofree char *left = support_shell(folder, "find . -type f");
    g_assert_cmpstr(left, ==, "./kept/file");
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/base/units", test_times_and_sizes);
    g_test_add_func("/base/text", test_any_bytes_print_safely_and_survive_a_shell);
    g_test_add_func("/base/ci-commands", test_ci_commands_are_not_printed);
    g_test_add_func("/base/blobs", test_blobs_come_back_whole_or_fail);
    g_test_add_func("/base/process", test_process_takes_its_children_with_it);
    g_test_add_func("/base/make-once", test_half_made_folder_is_never_seen);
    g_test_add_func("/base/trees", test_trees_copy_and_go_without_following_links);
    return g_test_run();
}
