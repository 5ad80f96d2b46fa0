#include "base/toml.h"
#include "base/process.h"
#include "base/toml_parse.h"
#include "tests/support/support.h"

static Toml *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    Toml *root = toml_parse("f", text, strlen(text), &error);
    g_assert_no_error(error);
    return root;
}

static void assert_refused(const char *text, const char *message)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(toml_parse("f", text, strlen(text), &error));
    g_assert_true(error_is(error, ERROR_USAGE));
    if (!g_pattern_match_simple(message, error->message))
        g_error("%s is not %s", error->message, message);
}

static void numbers_stay_as_written(void)
{
    g_autoptr(Toml) root =
        parse("\xef\xbb\xbf"
              "env = { Z = '\xc3\xa9\xc3\xa9', A = 0xC, B = 1.10, C = 1_000, D = true }\r\n");
    g_auto(GStrv) env = NULL;
    g_assert_true(toml_env(root, "env", &env, NULL));
    g_assert_cmpstrv(env, STRINGS("Z=\xc3\xa9\xc3\xa9", "A=0xC", "B=1.10", "C=1000", "D=1"));
}

static void readers_convert_and_keep_defaults(void)
{
    g_autoptr(Toml) root = parse("Time-Out = 90\nsize = '2k'\none = 'a'\n");
    Micros time = 0;
    int64_t size = 0;
    int absent = 7;
    g_auto(GStrv) list = NULL;
    g_assert_true(toml_time(root, "time_out", &time, NULL) &&
                  toml_size(root, "size", &size, NULL) && toml_texts(root, "one", &list, NULL) &&
                  toml_int(root, "no", 0, 9, &absent, NULL));
    g_assert_cmpint(time, ==, 90 * SECOND);
    g_assert_cmpint(size, ==, 2048);
    g_assert_cmpint(absent, ==, 7);
    g_assert_cmpstrv(list, STRINGS("a"));
}

static void mistakes_are_placed(void)
{
    assert_refused("a = 1\ntimeout = 30s\n", "f:2:*put text in quotes*");
    assert_refused("a = \"\\d+\"\n", "f:1:*'single quotes'");
    assert_refused("a = 1\n# caf\xe9\n", "f:2:1: *UTF-8*");
    assert_refused("\xff\xfe"
                   "a",
                   "f:1:1: *save the file as UTF-8");
    assert_refused("```toml\na = 1\n```\n", "f:1:*take out the ``` lines*");
    assert_refused("a = 1\n[.matrix]\n", "f:2:2: *");
    assert_refused("[\n", "f:1:2: *");
    assert_refused("a = [}\n", "f:1:*");
    assert_refused("a = 1\n\xc3\xa9 = 2\n", "f:2:1: *");
    assert_refused("a = “b”\n", "f:1:*quote*");

    g_autoptr(Toml) root = parse("[t]\n  timout = 1\n");
    g_autoptr(GError) error = NULL;
    g_assert_false(toml_only(toml_get(root, "t"), STRINGS("name", "timeout"), &error));
    g_assert_cmpstr(error->message, ==, "f:2:3: unknown key 'timout'; did you mean 'timeout'?");
}

static char *repeat(const char *before, const char *piece, int count, const char *after)
{
    GString *text = g_string_new(before);
    while (count--)
        g_string_append(text, piece);
    return g_string_free(g_string_append(text, after), FALSE);
}

static void depth_is_limited(void)
{
    g_autofree char *dotted = repeat("x = '''a''''\n", "\"a\" . ", 200000, "b = 1");
    g_autofree char *nested = repeat("a = ", "[", 200000, "");
    g_autofree char *harmless =
        repeat("a = \"", "\\\".", 1000, "\" # ........................................");
    assert_refused(dotted, "f:2:1: a key may have at most 32 parts");
    assert_refused(nested, "f:1:*depth*");
    toml_free(parse(harmless));
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/toml/numbers-stay-as-written", numbers_stay_as_written);
    g_test_add_func("/toml/readers-convert-and-keep-defaults", readers_convert_and_keep_defaults);
    g_test_add_func("/toml/mistakes-are-placed", mistakes_are_placed);
    g_test_add_func("/toml/depth-is-limited", depth_is_limited);
    return g_test_run();
}
