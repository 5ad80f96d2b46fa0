#include "jobs/project/build_script.h"
#include "base/process.h"

/* Each script is followed by a line that prints "end". */
static void test_errors_stop_the_script(void)
{
    static const struct {
        const char *script;
        int status;
        const char *output;
    } cases[] = {
        {"(exit 3) && echo b", 3, ""},
        {"false && echo b; echo c", 1, ""},
        {"true &&\n  false && # why\n  echo b # not", 1, ""},
        {"false \\\n && echo b", 1, ""},
        {"false 2>&1 && echo b >&2", 1, ""},
        {"for x in 1 2; do false && echo b; echo c; done", 1, ""},
        {"false && for x in 1 2; do echo b; done", 1, ""},
        {"false && { echo b; echo c; }", 1, ""},
        {"(false && echo b; echo c)", 1, ""},
        {"f() { false && echo b; echo c; }\nf", 1, ""},
        {"case a in\nb|if) ;;\n(a) false && echo b ;;\nesac", 1, ""},
        {"[ a ] && false && echo b", 1, ""},
        {"false && cat <<E\nb\nE", 1, ""},
        {"false | tee /dev/null", 1, ""},
        {"true && echo b", 0, "b\nend\n"},
        {"[ -f /none ] && echo b", 0, "end\n"},
        {"[ -f /none ] && echo b && echo c", 0, "end\n"},
        {"echo a | grep -q b && echo b", 0, "end\n"},
        {"false && echo b || echo c", 0, "c\nend\n"},
        {"if false && true; then echo b; else echo c; fi", 0, "c\nend\n"},
        {"while false && true\ndo :; done", 0, "end\n"},
        {"true && case a in a) echo b;; esac", 0, "b\nend\n"},
        {"echo 'a && b;' \"$(echo \"c && d\")\" $((1 && 2))", 0, "a && b; c && d 1\nend\n"},
        {"cat <<'E' && echo c\na && b\nE", 0, "a && b\nc\nend\n"},
        {"yes | head -1", 0, "y\nend\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *script = g_strconcat(cases[i].script, "\necho end", NULL);
        g_auto(GStrv) argv = build_script_command(script);
        g_auto(ProcessResult) result = {0};
        g_test_message("%s", argv[g_strv_length(argv) - 1]);
        g_assert_true(
            process_run(&(ProcessSpec){.argv = (const char *const *)argv}, NULL, &result, NULL));
        g_assert_cmpstr(result.errors->str, ==, "");
        g_assert_cmpstr(result.output->str, ==, cases[i].output);
        g_assert_cmpint(result.status, ==, cases[i].status);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/build-script/errors-stop-the-script", test_errors_stop_the_script);
    return g_test_run();
}
