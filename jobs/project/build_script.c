/* `A && B` becomes `A && B || (exit $?)`. That has the same status, but ends in a plain command, so
 * -e stops at it wherever it would stop at any other: not in the condition of an `if`, say. Tests
 * at the start of a list only choose whether the rest runs: `[ -f x ] && A && B` becomes
 * `[ -f x ] && { A && B || (exit $?); }`.
 *
 * This reads only as much of the shell's grammar as it takes to find where such lists end. */
#include "jobs/project/build_script.h"

#include "base/process.h"

/* The commands joined by && and || that are being read, at one depth of nesting. */
typedef struct {
    bool in_pattern; /* Of a `case`, where a bracket starts or ends no subshell. */
    bool started;    /* The present command has had its first word. */
    bool continues;  /* An operator is waiting for its next command, perhaps on the next line. */
    bool has_work;   /* A command so far is not a test. */
    bool hides;      /* Such a command has && after it, and no || has come since. */
    bool has_or;
    gsize work_from; /* In the output, just after the leading tests; 0 if there are none. */
} AndOrList;

typedef struct {
    const char *at;
    GString *out;
    GArray *lists;       /* AndOrList, the innermost last. */
    GPtrArray *heredocs; /* The delimiters of those that start on the next line. */
    bool pipes_to_filter;
} Scanner;

static AndOrList *innermost(const Scanner *scanner)
{
    return &g_array_index(scanner->lists, AndOrList, scanner->lists->len - 1);
}

static void copy_to(Scanner *scanner, const char *end)
{
    g_string_append_len(scanner->out, scanner->at, end - scanner->at);
    scanner->at = end;
}

static const char *skip_part(const char *at, bool quoted);

static const char *skip_until(const char *at, char close, bool quoted)
{
    while (*at && *at != close)
        at = close == ')' && *at == '(' ? skip_until(at + 1, ')', false) : skip_part(at, quoted);
    return *at ? at + 1 : at;
}

/* Passes over one character of a word, or a whole quotation or substitution. */
static const char *skip_part(const char *at, bool quoted)
{
    if (*at == '\\' && at[1])
        return at + 2;
    if (*at == '\'' && !quoted)
        return strchr(at + 1, '\'') ? strchr(at + 1, '\'') + 1 : at + strlen(at);
    if (*at == '"' || *at == '`')
        return skip_until(at + 1, *at, true);
    if (*at == '$' && (at[1] == '(' || at[1] == '{'))
        return skip_until(at + 2, at[1] == '(' ? ')' : '}', quoted && at[1] == '{');
    return at + 1;
}

static char *take_word(Scanner *scanner)
{
    const char *start = scanner->at, *end = start;
    while (*end && !strchr(" \t\n;&|()<>", *end))
        end = skip_part(end, false);
    copy_to(scanner, end);
    return g_strndup(start, (gsize)(end - start));
}

static void end_list(Scanner *scanner)
{
    AndOrList *list = innermost(scanner);
    bool braces = list->work_from && !list->has_or;
    if (list->hides && braces)
        g_string_insert(scanner->out, (gssize)list->work_from, " {");
    if (list->hides)
        g_string_append(scanner->out, braces ? " || (exit $?); } " : " || (exit $?) ");
    *list = (AndOrList){.in_pattern = list->in_pattern};
}

static void open_compound(Scanner *scanner, bool is_case)
{
    AndOrList *outer = innermost(scanner);
    outer->started = outer->has_work = true;
    outer->continues = false;
    g_array_append_val(scanner->lists, ((AndOrList){.in_pattern = is_case}));
}

static void close_compound(Scanner *scanner)
{
    g_array_set_size(scanner->lists, MAX(scanner->lists->len - 1, 1));
}

static void read_word(Scanner *scanner)
{
    AndOrList *list = innermost(scanner);
    g_autofree char *word = take_word(scanner);
    if (list->in_pattern
            ? !g_str_equal(word, "esac")
            : list->started || g_strv_contains(STRINGS("then", "else", "elif", "do"), word))
        return;
    if (g_strv_contains(STRINGS("{", "if", "while", "until", "for", "case"), word)) {
        open_compound(scanner, g_str_equal(word, "case"));
    } else if (g_strv_contains(STRINGS("fi", "done", "esac", "}"), word)) {
        close_compound(scanner);
    } else {
        list->has_work |= !g_strv_contains(
            STRINGS("[", "[[", "test", "!", "command", "type", "which", "hash", "grep"), word);
        list->started = true;
        list->continues = false;
    }
}

static void read_and_or(Scanner *scanner)
{
    AndOrList *list = innermost(scanner);
    bool is_and = *scanner->at == '&';
    copy_to(scanner, scanner->at + 2);
    list->hides = is_and && list->has_work;
    list->has_or |= !is_and;
    if (!list->has_work)
        list->work_from = scanner->out->len;
    list->started = false;
    list->continues = true;
}

static void read_pipe(Scanner *scanner)
{
    AndOrList *list = innermost(scanner);
    copy_to(scanner, scanner->at + 1);
    scanner->pipes_to_filter |=
        g_regex_match_simple("\\A[\\s\\\\]*(tee|cat|tail)\\b", scanner->at, G_REGEX_RAW, 0);
    /* `uname -m | grep -q arm && ...` is a test. */
    if (!list->hides && g_regex_match_simple("\\A\\s*grep\\b", scanner->at, G_REGEX_RAW, 0))
        list->has_work = false;
    list->started = false;
    list->continues = true;
}

static void read_redirection(Scanner *scanner)
{
    bool is_heredoc = g_str_has_prefix(scanner->at, "<<");
    copy_to(scanner, scanner->at + 1 + strspn(scanner->at + 1, "<>&|-"));
    copy_to(scanner, scanner->at + strspn(scanner->at, " \t"));
    g_autofree char *word = take_word(scanner);
    if (is_heredoc)
        g_ptr_array_add(scanner->heredocs, g_shell_unquote(word, NULL) ?: g_strdup(word));
}

static void read_line_end(Scanner *scanner)
{
    if (!innermost(scanner)->continues)
        end_list(scanner);
    copy_to(scanner, strchrnul(scanner->at, '\n'));
    copy_to(scanner, scanner->at + (*scanner->at != '\0'));
    while (scanner->heredocs->len && *scanner->at) {
        const char *end = strchrnul(scanner->at, '\n');
        g_autofree char *line = g_strndup(scanner->at, (gsize)(end - scanner->at));
        if (g_str_equal(line + strspn(line, "\t"), scanner->heredocs->pdata[0]))
            g_ptr_array_remove_index(scanner->heredocs, 0);
        copy_to(scanner, end + (*end != '\0'));
    }
}

static void read_bracket(Scanner *scanner)
{
    AndOrList *list = innermost(scanner);
    bool ends_pattern = list->in_pattern;
    const char *inside = scanner->at + 1 + strspn(scanner->at + 1, " \t");
    if (*scanner->at == '(' && *inside == ')') { /* A function's body comes next. */
        list->started = false;
        copy_to(scanner, inside + 1);
        return;
    }
    if (*scanner->at == '(') {
        if (!list->in_pattern)
            open_compound(scanner, false);
    } else {
        list->in_pattern = false;
        end_list(scanner);
        if (!ends_pattern)
            close_compound(scanner);
    }
    copy_to(scanner, scanner->at + 1);
}

static void read_token(Scanner *scanner)
{
    const char *at = scanner->at;
    if (*at == ' ' || *at == '\t' || g_str_has_prefix(at, "\\\n")) {
        copy_to(scanner, skip_part(at, false));
    } else if (*at == '\n' || *at == '#') {
        read_line_end(scanner);
    } else if (g_str_has_prefix(at, "&&") || g_str_has_prefix(at, "||")) {
        read_and_or(scanner);
    } else if (*at == '|') {
        read_pipe(scanner);
    } else if (*at == ';' || *at == '&') {
        end_list(scanner);
        innermost(scanner)->in_pattern |= g_str_has_prefix(at, ";;");
        copy_to(scanner, at + 1);
    } else if (*at == '<' || *at == '>') {
        read_redirection(scanner);
    } else if (*at == '(' || *at == ')') {
        read_bracket(scanner);
    } else {
        read_word(scanner);
    }
}

GStrv build_script_command(const char *script)
{
    /* Debian 12's sh has no pipefail. It is not used for every pipe, as `yes | head` would fail. */
    static const char with_pipefail[] =
        "command -v bash >/dev/null && exec bash --posix -O xpg_echo -o pipefail -ec \"$1\" sh; "
        "exec sh -ec \"$1\"";
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GArray) lists = g_array_new(FALSE, TRUE, sizeof(AndOrList));
    g_autoptr(GPtrArray) heredocs = g_ptr_array_new_with_free_func(g_free);
    Scanner scanner = {script, out, g_array_set_size(lists, 1), heredocs, false};

    /* The last list needs nothing: its status is the script's. */
    while (*scanner.at)
        read_token(&scanner);
    return g_strdupv((GStrv)(scanner.pipes_to_filter
                                 ? STRINGS("sh", "-c", with_pipefail, "sh", out->str)
                                 : STRINGS("sh", "-ec", out->str)));
}
