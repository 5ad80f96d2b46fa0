#include "base/mask.h"

static void assert_masked(const char *text, const char *expected)
{
    g_autofree char *masked = g_strdup(text);
    mask_text(masked);
    g_assert_cmpstr(masked, ==, expected ?: text);
}

static void add_variable(const char *name, const char *value)
{
    g_setenv(name, value, TRUE);
    mask_add_variable(name);
}

static void test_urls(void)
{
    assert_masked("get https://me:pw@host/a@b failed", "get https://*****@host/a@b failed");
    assert_masked("'https://t0ken@host/'", "'https://*****@host/'");
    assert_masked("db://me:p/w@host,db://me:p@w@host", "db://******@host,db://******@host");
    assert_masked("\"http:\\/\\/me:pw@host\"", "\"http:\\/\\/*****@host\"");
    assert_masked("http://h/?a=1&access_token=abc&X-Amz-Signature=de f",
                  "http://h/?a=1&access_token=***&X-Amz-Signature=** f");
    assert_masked("ssh://git@host/vm http://host:80/pkg@1.2?page=2 f(&key=1)", NULL);
}

static void test_spellings(void)
{
    mask_add_secret("s3c&ret/\"v4l");
    assert_masked("=s3c&ret/\"v4l=", "=************=");
    assert_masked("s3c%26ret%2F%22v4l", "******************");
    assert_masked("s3c&ret/\\\"v4l", "*************");
    assert_masked("s3c&amp;ret/&quot;v4l", "*********************");
    assert_masked("733363267265742f2276346c", "************************");
    assert_masked("czNjJnJldC8idjRs", "****************");
    assert_masked("Basic dTpzM2MmcmV0LyJ2NGw=", "Basic dTp***************w=");
}

static void test_pieces(void)
{
    mask_add_secret("Zq81Lm44-assertion-Xw72Kp90");
    assert_masked("Zq81Lm44-ass...", "************...");
    assert_masked("cut at Zq81Lm", "cut at ******");
    assert_masked("Zq81Lm44-asser\ntion-Xw72Kp90", "**************\n*************");
    assert_masked("an assertion failed", NULL);

    mask_add_secret("{\n  first line\n  other line\n}");
    assert_masked("1: first line\r\n2: other line {}", "1: **********\r\n2: ********** {}");

    mask_add_secret("abcdef");
    mask_add_secret("defghi");
    assert_masked("abcdefghi.", "*********.");
}

static void test_settings_are_left_alone(void)
{
    add_variable("CI", "true");
    add_variable("USE_TOKEN", "1");
    add_variable("ROUNDS", "100000");
    add_variable("TOOLS", "/usr/bin:/bin");
    assert_masked("true 1 0x100000 /usr/bin:/bin", NULL);

    add_variable("DB_PASSWORD", "4711");
    add_variable("LOGIN", "hunter2");
    assert_masked("4711 hunter2", "**** *******");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mask/urls", test_urls);
    g_test_add_func("/mask/spellings", test_spellings);
    g_test_add_func("/mask/pieces", test_pieces);
    g_test_add_func("/mask/settings-are-left-alone", test_settings_are_left_alone);
    return g_test_run();
}
