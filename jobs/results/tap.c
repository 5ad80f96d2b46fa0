#include "jobs/results/tap.h"

#include <inttypes.h>

#include "base/error.h"
#include "jobs/results/tap_plan.h"

enum {
    INDENT = 4, /* Of each level of subtests. */
    DEEPEST = 16,
};

/* The subtests at one depth. They come before the line of their parent, and wait for it. */
typedef struct {
    bool is_open;
    guint first_case;
    uint64_t count;
} Subtests;

typedef struct {
    Results *results;
    TapPlan plan;
    bool recognised;
    bool bailed_out;
    bool is_unnumbered; /* The last test line had no number. */
    Subtests levels[DEEPEST + 2];
    size_t yaml_indent; /* Of the YAML block that is open; 0 outside one. */
    CaseResult *failed; /* The case that the lines now coming are about. */
} TapReader;

/* What follows WORD, if LINE starts with that word. */
static char *after_word(char *line, const char *word)
{
    size_t size = strlen(word);
    return g_str_has_prefix(line, word) && (!line[size] || g_ascii_isspace(line[size]))
               ? line + size
               : NULL;
}

/* Cuts a # SKIP or # TODO off TEXT, and returns it. */
static char *cut_directive(char *text)
{
    for (char *mark = text; (mark = strchr(mark, '#')); mark++) {
        char *word = mark + 1 + strspn(mark + 1, " \t");
        bool escaped = mark > text && mark[-1] == '\\';
        bool is_todo = !g_ascii_strncasecmp(word, "todo", 4) && !g_ascii_isalnum(word[4]);
        bool is_skip = !g_ascii_strncasecmp(word, "skip", 4);
        /* In "Ring#skip", # is part of the name. */
        bool is_apart = mark == text || g_ascii_isspace(mark[-1]) || word > mark + 1;
        if (!escaped && (is_todo || is_skip) && is_apart) {
            *mark = '\0';
            return word;
        }
    }
    return NULL;
}

/* Takes the subtests that wait below DEPTH. Any deeper ones never got a parent, and go with them.
 */
static Subtests take_subtests(TapReader *reader, size_t depth)
{
    Subtests taken = {.first_case = reader->results->cases->len};
    for (size_t below = DEEPEST; below > depth; below--) {
        if (reader->levels[below].is_open)
            taken = reader->levels[below];
        reader->levels[below] = (Subtests){0};
    }
    return taken;
}

static void open_level(TapReader *reader, size_t depth, guint first_case)
{
    if (!reader->levels[depth].is_open)
        reader->levels[depth] = (Subtests){true, first_case, 0};
}

/* Names the cases from FIRST after PARENT, and returns whether any of them failed. As in `prove`,
 * the parent's line decides: under a parent that passed, a failed subtest was meant to fail. */
static bool adopt_subtests(Results *results, guint first, const char *parent, Outcome outcome)
{
    bool any_failed = false;
    for (guint i = first; i < results->cases->len; i++) {
        CaseResult *child = results->cases->pdata[i];
        g_autofree char *own = child->name;
        g_autofree char *path = g_strdup_printf("%.200s/%s", parent, own);
        g_autofree char *valid = g_utf8_make_valid(path, -1);
        child->name = g_utf8_normalize(valid, -1, G_NORMALIZE_NFC);
        if (outcome == OUTCOME_PASS && child->outcome == OUTCOME_WRONG_EXIT)
            child->outcome = OUTCOME_PASS;
        any_failed |= child->outcome == OUTCOME_WRONG_EXIT;
    }
    return any_failed;
}

/* A SKIP was not run, whatever its line starts with. A TODO that fails was expected to, and one
 * that passes has been tested. */
static Outcome outcome_of(bool ok, const char *directive)
{
    if (directive && (!ok || g_ascii_tolower(*directive) == 's'))
        return OUTCOME_SKIP;
    return ok ? OUTCOME_PASS : OUTCOME_WRONG_EXIT;
}

static void add_case(TapReader *reader, size_t depth, const char *name, Outcome outcome,
                     const char *directive)
{
    Results *results = reader->results;
    Subtests subtests = take_subtests(reader, depth);
    open_level(reader, depth, subtests.first_case);
    reader->levels[depth].count++;
    reader->failed = NULL;
    if (outcome == OUTCOME_SKIP)
        g_ptr_array_set_size(results->cases, (int)subtests.first_case);
    if (results->cases->len > subtests.first_case) {
        if (adopt_subtests(results, subtests.first_case, name, outcome) || outcome == OUTCOME_PASS)
            return;
    } else if (subtests.is_open && outcome == OUTCOME_PASS) {
        outcome = OUTCOME_SKIP; /* It planned no subtests. */
    }
    CaseResult *result = results_add(results, name, outcome);
    if (outcome == OUTCOME_SKIP && directive)
        results_add_message(result, directive);
    reader->failed = outcome == OUTCOME_WRONG_EXIT ? result : NULL;
}

static void read_test(TapReader *reader, size_t depth, char *text, bool ok)
{
    const char *directive = cut_directive(text);
    char *rest = g_strstrip(text);
    uint64_t number = depth ? reader->levels[depth].count + 1 : tap_plan_next(&reader->plan);
    reader->is_unnumbered = !g_ascii_isdigit(*rest);
    if (!reader->is_unnumbered)
        number = strtoull(rest, &rest, 10);
    if (!depth)
        tap_plan_add_test(&reader->plan, number);
    rest += strspn(rest, " \t");
    rest = g_strchug(after_word(rest, "-") ?: after_word(rest, "–") ?: after_word(rest, "—") ?: rest);

    g_autoptr(GString) name = g_string_new(rest);
    g_string_replace(name, "\\#", "#", 0);
    if (!name->len)
        g_string_printf(name, "%" PRIu64, number);
    add_case(reader, depth, name->str, outcome_of(ok, directive), directive);
}

/* FOLLOWING is the text after LINE. */
static bool read_plan(TapReader *reader, size_t depth, char *line, const char *following)
{
    if (!g_str_has_prefix(line, "1..") || !g_ascii_isdigit(line[3]))
        return false;
    char *rest = NULL;
    uint64_t count = strtoull(line + 3, &rest, 10);
    rest += strspn(rest, " \t");
    if (*rest && *rest != '#')
        return false;
    /* Node.js does not indent the plan of a file whose tests were all filtered out. */
    if (!depth && !count && !*rest && !strncmp(following, "# Subtest: ", strlen("# Subtest: ")))
        depth = 1;
    if (depth)
        open_level(reader, depth, reader->results->cases->len);
    else
        tap_plan_set(&reader->plan, count);
    return true;
}

static void bail_out(TapReader *reader, char *reason)
{
    reader->bailed_out = true;
    GPtrArray *cases = reader->results->cases;
    /* GLib gives the assert that ends the program as "not ok NAME - MESSAGE", with no number. */
    bool is_last_words = reader->failed && reader->is_unnumbered && !*reason;
    const char *why = is_last_words ? reader->failed->name : g_strchug(reason);
    results_add_problem(reader->results, "bailed out%s%s", *why ? ": " : "", why);
    if (is_last_words)
        g_ptr_array_remove_index(cases, cases->len - 1);
}

static void read_detail(TapReader *reader, const char *line)
{
    const char *text = line + strspn(line, "# \t");
    if (g_str_equal(text, "...") || g_str_has_prefix(text, "Subtest:"))
        reader->failed = NULL;
    else if (!g_str_equal(text, "---"))
        results_add_message(reader->failed, text);
}

/* False if LINE is not part of the protocol. */
static bool read_statement(TapReader *reader, size_t depth, char *line, const char *following)
{
    static const char bail[] = "Bail out!";
    char *passed = after_word(line, "ok");
    char *failed = after_word(line, "not ok");
    if (passed || failed) {
        read_test(reader, depth, passed ?: failed, passed);
        return true;
    }
    if (g_ascii_strncasecmp(line, bail, strlen(bail)) == 0)
        bail_out(reader, line + strlen(bail));
    else if (!depth && g_str_has_prefix(line, "TAP version "))
        tap_plan_end(&reader->plan);
    else if (!read_plan(reader, depth, line, following))
        return false;
    reader->failed = NULL;
    return true;
}

static void read_line(TapReader *reader, char *line, const char *following)
{
    size_t indent = strspn(line, " ");
    char *text = line + indent;
    bool in_yaml = reader->yaml_indent && (!*text || indent >= reader->yaml_indent);
    if (!in_yaml)
        reader->yaml_indent = g_str_equal(text, "---") ? indent : 0;
    else if (indent == reader->yaml_indent && g_str_equal(text, "..."))
        reader->yaml_indent = 0;

    if (!in_yaml && indent % INDENT == 0 && indent / INDENT <= DEEPEST &&
        read_statement(reader, indent / INDENT, text, following))
        reader->recognised = true;
    else if (reader->failed && *line && strchr("# \t", *line))
        read_detail(reader, line);
}

/* Makes LINE the start of the SIZE bytes at TEXT, with a plain space for each of any other kind. */
static char *copy_line(GString *line, const char *text, size_t size)
{
    g_string_truncate(line, 0);
    const char *end = text + MIN(size, RESULTS_MESSAGE_LIMIT);
    for (const char *at = text; at < end; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c < 0x80)
            g_string_append_c(line, (char)c);
        else
            g_string_append_unichar(line, g_unichar_isspace(c) ? ' ' : c);
    }
    return g_strchomp(line->str);
}

/* TAP tells tests apart by their numbers, so names may repeat. The second "x" becomes "x (2)". */
static void make_names_distinct(Results *results)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < results->cases->len; i++) {
        CaseResult *result = results->cases->pdata[i];
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, result->name)) + 1;
        g_hash_table_insert(counts, g_strdup(result->name), GUINT_TO_POINTER(count));
        if (count > 1) {
            g_autofree char *name = result->name;
            result->name = g_strdup_printf("%s (%u)", name, count);
        }
    }
}

bool results_read_tap(Results *results, const char *name, const GString *text, GError **error)
{
    TapReader reader = {.results = results, .plan = tap_plan_new(results)};
    g_autoptr(GString) line = g_string_new(NULL);
    const char *at = text->str;
    unsigned number = 0;
    for (; *at && !reader.bailed_out && results->cases->len <= RESULTS_CASE_LIMIT; number++) {
        size_t size = strcspn(at, "\r\n");
        copy_line(line, at, size);
        at += size;
        at += *at == '\r';
        at += *at == '\n';
        read_line(&reader, line->str, at);
    }
    bool is_too_long = results->cases->len > RESULTS_CASE_LIMIT;
    results->complete = tap_plan_end(&reader.plan) && !results->problem;
    tap_plan_clear(&reader.plan);
    if (is_too_long)
        return error_usage(error, "%s:%u: there are more than %d cases", name, number,
                           RESULTS_CASE_LIMIT);
    /* Indented lines after a whole stream have no parent, so they are only output. */
    if (results->complete)
        g_ptr_array_set_size(results->cases, (int)take_subtests(&reader, 0).first_case);
    make_names_distinct(results);
    return reader.recognised ||
           error_usage(error, "%s:1: this is not JUnit, xUnit, NUnit, TRX or TAP", name);
}
