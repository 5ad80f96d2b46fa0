#include "jobs/discover/starter.h"

#include "base/files.h"
#include "base/list.h"
#include "base/process.h"
#include "jobs/file_glob.h"

enum {
    LARGEST_BUILD_FILE = 4 << 20
};

typedef struct {
    const char *name;
    const char *option_files[4];
    const char *option; /* Group 1 is its name, and 2 its type where there are several. */
    const char *build_files;
    const char *switch_values[2]; /* Off and on. */
} BuildSystem;

static const BuildSystem systems[] = {
    {"cmake",
     {"CMakeLists.txt", "cmake/*.cmake"},
     "^[ \\t]*(?:cmake_dependent_)?option\\s*\\(\\s*(\\w+)\\s",
     "**/CMakeLists.txt",
     {"OFF", "ON"}},
    {"meson",
     {"meson_options.txt", "meson.options"},
     "^[ "
     "\\t]*option\\s*\\(\\s*'([\\w-]+)'(?:(?!\\boption\\s*\\().)*?\\btype\\s*:\\s*'(boolean|"
     "feature)'",
     "**/meson.build",
     {"false", "true"}},
};

/* The options that are turned on, and off. Benchmarks and manuals often need tools that tests do
 * not. A project's QEMU option leaves out the tests that it knows to fail under emulation. */
static const char wanted_option[] =
    "^(?:[a-z0-9]+[_-]){0,2}(?:build|enable|with)[_-]?(?:unit[_-]?)?"
    "test(?:s|ing)?$|^(?:unit[_-]?)?tests?$|^qemu$";
static const char own_tests_option[] = "^[a-z0-9]+_(?:unit_?)?tests?$";
static const char unwanted_option[] =
    "(?:^|[_-])(?:bench(?:marks?)?|docs?|documentation|man(?:pages)?|introspection)$";
static const char negative_option[] =
    "(?:^|[_-])(?:no|disable|skip|without)(?:$|[_-])|^BUILD_TESTING$";
static const char special_tests[] = "^(?:install|fuzz|long|slow|net|online|stress|perf)";

/* What in a build file shows that a test starts a program which the default image lacks. */
static const struct {
    const char *package;
    const char *use;
} tools[] = {
    {"python3", "\\.py\\b|python"},
    {"cmake", "COMMAND\\s+\"?\\$\\{CMAKE_COMMAND\\}"},
    {"perl", "\\.pl\\b|\\bperl"},
    {"diffutils", "\\b(?:diff|cmp)\\b"},
};

static bool has_file(const char *folder, const char *pattern)
{
    g_autoptr(GPtrArray) files = file_glob(folder, pattern);
    return files->len > 0;
}

const char *starter_guess(const char *folder)
{
    static const char *const signs[][2] = {
        {"src/coreclr/CMakeLists.txt", "coreclr"},
        {"test/jdk/TEST.ROOT", "jtreg"},
        {"meson.build", "meson"},
        {"CMakeLists.txt", "cmake"},
        {"go.mod", "go"},
        {"*.c", "c"},
        {"pyproject.toml", "cpython"},
        {"pytest.ini", "cpython"},
        {"test*/test_*.py", "cpython"},
        {"*.pony", "pony"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (has_file(folder, signs[i][0]))
            return signs[i][1];
    return "c";
}

/* The text of each file that one of PATTERNS matches. */
static GPtrArray *read_files(const char *folder, const char *const *patterns)
{
    GPtrArray *texts = list_new(g_free);
    for (; *patterns; patterns++) {
        g_autoptr(GPtrArray) files = file_glob(folder, *patterns);
        each_in (const char, file, files) {
            g_autofree char *path = g_build_filename(folder, file, NULL);
            g_ptr_array_add(texts,
                            files_read(path, LARGEST_BUILD_FILE, NULL, NULL) ?: g_strdup(""));
        }
    }
    return texts;
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static void add_option(GString *options, const BuildSystem *system, const GMatchInfo *match)
{
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_autofree char *type = g_match_info_fetch(match, 2);
    bool on = matches(wanted_option, name) ||
              (matches(own_tests_option, name) && !matches(special_tests, name));
    if (matches(negative_option, name) || (!on && !matches(unwanted_option, name)))
        return;
    const char *value = g_strcmp0(type, "feature") != 0 ? system->switch_values[on]
                        : on                            ? "enabled"
                                                        : "disabled";
    g_autofree char *option = g_strdup_printf(" -D%s=%s", name, value);
    if (!strstr(options->str, option))
        g_string_append(options, option);
}

static char *find_options(const BuildSystem *system, const char *folder)
{
    GString *options = g_string_new(NULL);
    g_autoptr(GRegex) regex =
        g_regex_new(system->option,
                    G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GPtrArray) texts = read_files(folder, system->option_files);
    each_in (const char, text, texts) {
        g_autoptr(GMatchInfo) match = NULL;
        for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, NULL))
            add_option(options, system, match);
    }
    return g_string_free(options, FALSE);
}

static char *find_packages(const BuildSystem *system, const char *folder)
{
    GString *packages = g_string_new(NULL);
    g_autoptr(GPtrArray) texts = read_files(folder, STRINGS(system->build_files));
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        bool used = false;
        each_in (const char, text, texts)
            used =
                used || (matches("\\b(?:add_)?test\\s*\\(", text) && matches(tools[i].use, text));
        if (used)
            g_string_append_printf(packages, "%s\"%s\"", packages->len ? ", " : "",
                                   tools[i].package);
    }
    return g_string_free(packages, FALSE);
}

char *starter_fill(const char *name, const char *text, const char *folder)
{
    GString *filled = g_string_new(text);
    for (const BuildSystem *system = systems; system < systems + G_N_ELEMENTS(systems); system++) {
        if (!g_str_equal(system->name, name))
            continue;
        g_autofree char *options = find_options(system, folder);
        g_autofree char *packages = find_packages(system, folder);
        g_string_replace(filled, "@OPTIONS@", options, 0);
        g_string_replace(filled, "@PACKAGES@", packages, 0);
    }
    return g_string_free(filled, FALSE);
}
