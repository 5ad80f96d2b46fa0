#include "jobs/project/placeholders.h"

#include "base/list.h"
#include "base/text.h"
#include "jobs/project/fields.h"

enum {
    VAR_SIZE_LIMIT = 64 << 10,
    GROWTH_LIMIT = 1 << 20, /* What [vars] may add to one value. */
};

typedef enum {
    NAME_PROJECT,
    NAME_ARCH,
    NAME_DEBIAN_ARCH,
    NAME_TRIPLE,
    NAME_BUILD,
    NAME_SOURCE,
    NAME_FLAVOUR,
    NAME_CONFIG,
    NAME_TEST,
    NAME_FILE,
    NAME_DIR,
    NAME_STEM,
    NAME_SEED,
    NAME_SEED_HEX,
    NAME_ARGS,
    NAME_CASES,
    NAME_COUNT,
} BuiltInName;

static const struct {
    const char *text;
    PlaceholderScope scope;
    bool of_file;
} names[NAME_COUNT] = {
    [NAME_PROJECT] = {"project", SCOPE_ARCH, false},
    [NAME_ARCH] = {"arch", SCOPE_ARCH, false},
    [NAME_DEBIAN_ARCH] = {"debian_arch", SCOPE_ARCH, false},
    [NAME_TRIPLE] = {"triple", SCOPE_ARCH, false},
    [NAME_BUILD] = {"build", SCOPE_VARIANT, false},
    [NAME_SOURCE] = {"source", SCOPE_VARIANT, false},
    [NAME_FLAVOUR] = {"flavour", SCOPE_VARIANT, false},
    [NAME_CONFIG] = {"config", SCOPE_CELL, false},
    [NAME_TEST] = {"test", SCOPE_CELL, false},
    [NAME_FILE] = {"file", SCOPE_CELL, true},
    [NAME_DIR] = {"dir", SCOPE_CELL, true},
    [NAME_STEM] = {"stem", SCOPE_CELL, true},
    [NAME_SEED] = {"seed", SCOPE_RUN, false},
    [NAME_SEED_HEX] = {"seed_hex", SCOPE_RUN, false},
    [NAME_ARGS] = {"args", SCOPE_COMMAND, false},
    [NAME_CASES] = {"cases", SCOPE_COMMAND, false},
};

static const char word_letters[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_";

/* NAME_COUNT if it is not built in. */
static BuiltInName name_of(const char *word)
{
    BuiltInName name = 0;
    while (name < NAME_COUNT && !g_str_equal(names[name].text, word))
        name++;
    return name;
}

/* The word of the {word} that starts at AT in TEXT, or NULL if none does. */
static char *word_at(const char *text, const char *at)
{
    if (*at != '{' || !g_ascii_isalpha(at[1]) || (at > text && at[-1] == '$'))
        return NULL;
    size_t size = strspn(at + 1, word_letters);
    return at[size + 1] == '}' ? g_strndup(at + 1, size) : NULL;
}

static bool is_doubled(const char *text, const char *at, const char *word)
{
    return at > text && at[-1] == '{' && at[strlen(word) + 2] == '}';
}

static char *stem_of(const char *file)
{
    char *stem = g_path_get_basename(file);
    char *dot = strrchr(stem, '.');
    if (dot && dot != stem)
        *dot = '\0';
    return stem;
}

static char *value_of(const Placeholders *values, const char *word)
{
    const char *var = g_environ_getenv(values->vars, word);
    if (var) {
        Placeholders built_in = *values;
        built_in.vars = NULL;
        return placeholders_fill(&built_in, var);
    }

    BuiltInName name = name_of(word);
    if (name == NAME_DIR && values->file)
        return g_path_get_dirname(values->file);
    if (name == NAME_STEM && values->file)
        return stem_of(values->file);
    if (name == NAME_ARGS && values->args)
        return text_shell_join((const char *const *)values->args);
    if (name == NAME_CASES && values->cases)
        return text_shell_join((const char *const *)values->cases);

    const ArchInfo *arch = arch_info(values->arch);
    const char *plain[NAME_COUNT + 1] = {
        [NAME_PROJECT] = values->project,  [NAME_ARCH] = arch->name,
        [NAME_DEBIAN_ARCH] = arch->debian, [NAME_TRIPLE] = arch->triple,
        [NAME_BUILD] = values->build,      [NAME_FLAVOUR] = values->flavour,
        [NAME_CONFIG] = values->config,    [NAME_TEST] = values->test,
        [NAME_FILE] = values->file,        [NAME_SOURCE] = values->source,
    };
    return g_strdup(plain[name]);
}

/* The quote that is open at the end of SCRIPT, or NUL. */
static char open_quote(const char *script)
{
    char quote = '\0';
    for (const char *at = script; *at; at++) {
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (*at == '#' && !quote && (at == script || g_ascii_isspace(at[-1])))
            at += strcspn(at, "\n") - 1;
        else if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
    }
    return quote;
}

static void append_for_shell(GString *script, const char *value)
{
    g_autofree char *quoted = text_shell_join((const char *const[]){value, NULL});
    const char quote[] = {g_str_equal(quoted, value) ? '\0' : open_quote(script->str), '\0'};
    g_string_append_printf(script, "%s%s%s", quote, quoted, quote);
}

static char *fill(const Placeholders *values, const char *text, bool shell)
{
    GString *filled = g_string_new(NULL);
    for (const char *at = text; *at;) {
        g_autofree char *word = word_at(text, at);
        if (word && is_doubled(text, at, word)) {
            /* A seed is filled in for each run, so until then its braces stay doubled. */
            bool is_seed = g_str_equal(word, "seed") || g_str_equal(word, "seed_hex");
            g_string_append_printf(filled, is_seed ? "{%s}" : "%s", word);
            at += strlen(word) + 2;
            continue;
        }
        g_autofree char *value = word ? value_of(values, word) : NULL;
        if (!value) {
            g_string_append_c(filled, *at++);
            continue;
        }
        bool is_list = name_of(word) == NAME_ARGS ||
                       (name_of(word) == NAME_CASES && !g_environ_getenv(values->vars, word));
        if (shell && !is_list)
            append_for_shell(filled, value);
        else
            g_string_append(filled, value);
        at += strlen(word) + 2;
    }
    return g_string_free(filled, FALSE);
}

char *placeholders_fill(const Placeholders *values, const char *text)
{
    return fill(values, text, false);
}

char *placeholders_fill_path(const Placeholders *values, const char *text)
{
    g_autofree char *path = fill(values, text, false);
    if (g_str_has_prefix(path, "{build}") || g_str_has_prefix(path, "{source}"))
        return g_steal_pointer(&path);
    if (g_str_has_prefix(path, "~/"))
        return g_canonicalize_filename(path + 2, g_get_home_dir());
    return g_canonicalize_filename(path, values->project);
}

char *placeholders_fill_shell(const Placeholders *values, const char *text)
{
    return fill(values, text, true);
}

/* Whether {WORD}, at AT, is more likely another language's: awk's {print}, sed's {p}, curl's
 * %{url}, a pattern's \p{Alpha}. */
static bool is_foreign(const char *text, const char *at, const char *word)
{
    static const char *const awk[] = {"print", "printf", "next", "exit", "getline", NULL};
    return strlen(word) <= 2 || g_strv_contains(awk, word) ||
           (at > text && strchr("%@#^", at[-1])) || (at > text + 1 && at[-2] == '\\');
}

static bool refuse_unknown(const Toml *value, const char *word, GStrv vars, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (BuiltInName name = 0; name < NAME_COUNT; name++)
        g_strv_builder_add(builder, names[name].text);
    for (char **var = vars; var && *var; var++) {
        g_autofree char *name = g_strndup(*var, strcspn(*var, "="));
        g_strv_builder_add(builder, name);
    }
    g_auto(GStrv) known = g_strv_builder_end(builder);
    g_autofree char *near = text_suggest(word, (const char *const *)known);
    if (*near)
        return toml_fail(value, error, "unknown placeholder {%s}%s", word, near);
    return toml_fail(value, error,
                     "unknown placeholder {%s}; define it under [vars], or write {{%s}} for the "
                     "text itself",
                     word, word);
}

typedef struct {
    PlaceholderScope scope;
    bool has_file;
    GStrv vars;
    size_t growth;
} PlaceholderCheck;

static bool check_text(const Toml *value, PlaceholderCheck *check, GError **error)
{
    const char *text = value->text;
    for (const char *at = text; (at = strchr(at, '{')); at++) {
        g_autofree char *word = word_at(text, at);
        if (!word || is_doubled(text, at, word))
            continue;
        const char *var = g_environ_getenv(check->vars, word);
        if (var && (check->growth += strlen(var)) > GROWTH_LIMIT)
            return toml_fail(value, error, "placeholders add more than %d bytes to '%s'",
                             GROWTH_LIMIT, value->key);
        if (var)
            continue;
        BuiltInName name = name_of(word);
        if (name == NAME_COUNT && is_foreign(text, at, word))
            continue;
        if (name == NAME_COUNT)
            return refuse_unknown(value, word, check->vars, error);
        if (names[name].scope > check->scope)
            return toml_fail(value, error, "{%s} is not known yet where '%s' is used; take it out",
                             word, value->key);
        if (names[name].of_file && !check->has_file)
            return toml_fail(value, error, "{%s} is for tests found by a pattern; add a 'glob'",
                             word);
    }
    return true;
}

static bool check_value(const Toml *value, PlaceholderCheck *check, GError **error)
{
    if (value->text)
        return check_text(value, check, error);
    each_in (const Toml, item, value->items)
        if (!check_value(item, check, error))
            return false;
    return true;
}

bool placeholders_check(const Toml *value, PlaceholderScope scope, bool has_file, GStrv vars,
                        GError **error)
{
    return !value || check_value(value, &(PlaceholderCheck){scope, has_file, vars, 0}, error);
}

static bool read_var(const Toml *var, Arch arch, GStrv *vars, GError **error)
{
    if (!g_ascii_isalpha(*var->key) || var->key[strspn(var->key, word_letters)])
        return toml_fail(var, error, "'%s' cannot be a placeholder; use letters, digits and _",
                         var->key);
    /* A project may have a {source} or {cases} of its own, which then takes the place of ours. */
    if (name_of(var->key) != NAME_COUNT && name_of(var->key) != NAME_SOURCE &&
        name_of(var->key) != NAME_CASES)
        return toml_fail(var, error, "{%s} is built in; choose another name", var->key);

    const Toml *value = NULL;
    g_autofree char *text = g_strdup("");
    if (!fields_for_arch(var, NULL, arch, &value, error) || !toml_text(value, NULL, &text, error) ||
        !placeholders_check(value, SCOPE_VARIANT, false, *vars, error))
        return false;

    g_autofree char *filled = placeholders_fill(&(Placeholders){.arch = arch, .vars = *vars}, text);
    if (strlen(filled) > VAR_SIZE_LIMIT)
        return toml_fail(var, error, "{%s} is longer than %d bytes", var->key, VAR_SIZE_LIMIT);
    *vars = g_environ_setenv(*vars, var->key, filled, TRUE);
    return true;
}

bool placeholders_read_vars(const Toml *root, Arch arch, GStrv *vars, GError **error)
{
    const Toml *table = NULL;
    if (!toml_table(root, "vars", &table, error) || !fields_check_count(table, error))
        return false;
    if (!table)
        return true;
    each_in (const Toml, var, table->items)
        if (!read_var(var, arch, vars, error))
            return false;
    return true;
}
