#include "triage/name.h"

#include <setjmp.h>

/* libstdc++'s demangler, in the form that allocates nothing and so can be left at any point. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __gcclibcxx_demangle_callback(const char *name, void (*sink)(const char *, size_t, void *),
                                  void *data);

enum {
    LONGEST_MANGLED = 1024,
    /* Each few bytes of a mangled name can double its length. */
    LONGEST_DEMANGLED = 16 * 1024,
};

typedef struct {
    GString *text;
    jmp_buf too_long;
} DemangleState;

static void add_demangled(const char *piece, size_t size, void *data)
{
    DemangleState *state = data;
    if (g_string_append_len(state->text, piece, (gssize)size)->len > LONGEST_DEMANGLED)
        longjmp(state->too_long, 1);
}

static bool demangle(const char *mangled, GString *text)
{
    DemangleState state = {.text = text};
    if (setjmp(state.too_long))
        return false;
    return __gcclibcxx_demangle_callback(mangled, add_demangled, &state) == 0;
}

char *name_demangle(const char *name)
{
    const char *mangled = name + g_str_has_prefix(name, "__Z"); /* As macOS spells them. */
    if (!g_str_has_prefix(mangled, "_Z") || strlen(mangled) > LONGEST_MANGLED)
        return g_strdup(name);
    g_autofree char *unversioned = g_strndup(mangled, strcspn(mangled, "@"));
    g_autoptr(GString) text = g_string_new(NULL);
    return g_strdup(demangle(unversioned, text) ? text->str : name);
}

bool name_is_known(const char *name)
{
    return *name &&
           !name_listed(name,
                        "n/a unsigned void ?? ??? (null) <null> <unknown> (unknown) <redacted> 0x* "
                        "___lldb_unnamed_symbol* ___lldb_unnamed_function*");
}

static bool name_matches(const char *text, size_t size, const char *name, size_t length)
{
    bool open_start = *name == '*', open_end = name[length - 1] == '*';
    name += open_start;
    length -= open_start + open_end;
    if (size < length)
        return false;
    if (open_start && open_end)
        return memmem(text, size, name, length);
    if (open_start)
        return !memcmp(text + size - length, name, length);
    return (open_end || size == length) && !memcmp(text, name, length);
}

bool name_listed(const char *text, const char *list)
{
    size_t size = strlen(text);
    while (*list) {
        const char *end = strchrnul(list, ' ');
        if ((*list == *text || *list == '*') && name_matches(text, size, list, end - list))
            return true;
        list = *end ? end + 1 : end;
    }
    return false;
}

/* The place after the bracket that closes the one at AT. */
static const char *skip_brackets(const char *at)
{
    const char *start = at;
    for (int depth = 0; *at; at++) {
        if (strchr("<([{", *at))
            depth++;
        else if (strchr(">)]}", *at) && !(at > start && *at == '>' && at[-1] == '-') &&
                 --depth == 0)
            return at + 1;
    }
    return at;
}

static bool ends_with(const GString *text, const char *end)
{
    return g_str_has_suffix(text->str, end);
}

/* Copies the symbol of "operator<<" or "operator new", which would pass for brackets or a space. */
static const char *copy_operator(GString *plain, const char *at)
{
    size_t length = g_str_has_prefix(at, "()") ? 2 : strcspn(at, "(");
    g_string_append_len(plain, at, (gssize)length);
    return at + length;
}

/* Whether the brackets at AT are part of the name: Go's "(*T).m", .NET's "<Run>b__0". */
static bool brackets_name(const GString *plain, const char *at)
{
    bool starts_part =
        !plain->len || ends_with(plain, ".") || (ends_with(plain, ":") && !ends_with(plain, "::"));
    return starts_part && (*at == '<' || (*at == '(' && plain->len));
}

/* Rust's "<Type as Trait>::method" becomes "Type::method". */
static char *without_trait(const char *name)
{
    const char *rest = skip_brackets(name);
    if (*name != '<' || !g_str_has_prefix(rest, "::"))
        return g_strdup(name);
    const char *type = name + strspn(name, "<&"), *end = strstr(type, " as ");
    return g_strdup_printf("%.*s%s", (int)MAX((end && end < rest ? end : rest - 1) - type, 0), type,
                           rest);
}

static GString *without_brackets(const char *at)
{
    GString *plain = g_string_new(NULL);
    while (*at && *at != '@') {
        if (ends_with(plain, "operator") && !g_ascii_isalnum(*at) && *at != '_' &&
            (*at != '(' || at[1] == ')')) {
            at = copy_operator(plain, at);
        } else if (strchr("<([{", *at)) {
            const char *end = skip_brackets(at);
            bool is_parameters = *at == '(' && plain->len && !ends_with(plain, "::");
            if (brackets_name(plain, at))
                g_string_append_len(plain, at, end - at);
            else if (is_parameters && !g_str_has_prefix(end, "::") && !ends_with(plain, "decltype"))
                break;
            else if (g_str_has_prefix(end, "::") && (!plain->len || ends_with(plain, "::")))
                end += 2;
            at = end;
        } else if (*at == ' ') {
            at += strspn(at, " *&");
            if (*at && !strchr("[(<", *at) && !g_str_equal(at, "const"))
                g_string_truncate(plain, 0); /* That was the return type. */
            else if (*at == 'c')
                break;
        } else {
            g_string_append_c(plain, *at++);
        }
    }
    return plain;
}

static void cut_at(GString *text, const char *mark)
{
    const char *found = strstr(text->str, mark);
    if (found && found > text->str && !g_ascii_isalpha(found[strlen(mark)]))
        g_string_truncate(text, found - text->str);
}

/* Microsoft's compiler names a catch block "`Card::Check'::`1'::catch$4". This gives "Card::Check".
 */
static char *without_funclet(const char *name)
{
    g_autoptr(GString) text = g_string_new(name);
    g_string_replace(text, "`anonymous namespace'::", "", 0);
    const char *end = *text->str == '`' ? strstr(text->str, "'::`") : NULL;
    const char *start = text->str + strspn(text->str, "`");
    return end && end > start ? g_strndup(start, end - start) : g_strdup(text->str);
}

/* Compilers number the closures and copies that they make, and an edit nearby renumbers them. */
static void erase_serial_numbers(GString *plain)
{
    static const char *const marks[] = {"$", ">b__", ">d__", "DisplayClass", "|", "#"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        for (const char *at = plain->str; (at = strstr(at, marks[i]));) {
            at += strlen(marks[i]);
            if (g_ascii_isdigit(*at))
                g_string_erase(plain, at - plain->str, (gssize)strspn(at, "0123456789_"));
        }
    }
}

char *name_plain(const char *name)
{
    static const char *const clones[] = {".cold", ".isra",       ".part", ".constprop", ".lto_priv",
                                         ".llvm", ".localalias", "::$_",  ".__uniq",    "__anon_"};
    static const char *const aliases[] = {"__GI_", "__interceptor_", "___interceptor_"};
    g_autofree char *demangled = name_demangle(name);
    g_autofree char *parent = without_funclet(demangled);
    g_autofree char *untraited = without_trait(parent);
    GString *plain = without_brackets(untraited);

    erase_serial_numbers(plain);
    for (size_t i = 0; i < G_N_ELEMENTS(clones); i++)
        cut_at(plain, clones[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_str_has_prefix(plain->str, aliases[i]))
            g_string_erase(plain, 0, (gssize)strlen(aliases[i]));
    const char *hash = g_strrstr(plain->str, "::h");
    if (hash && strspn(hash + 3, "0123456789abcdef") == 16 && !hash[19])
        g_string_truncate(plain, hash - plain->str);
    while (ends_with(plain, "::"))
        g_string_truncate(plain, plain->len - 2);
    if (!plain->len)
        g_string_assign(plain, name);
    return g_string_free(plain, false);
}

char *name_instance(const char *name)
{
    const char *list = g_str_has_suffix(name, "]") ? strstr(name, " [") : NULL;
    const char *value = list ? strstr(list, " = ") : NULL;
    if (!value)
        return NULL;
    value += strlen(" = ");
    g_autofree char *type = g_strndup(value, strcspn(value, "<;,]*&"));
    /* Compilers and architectures differ in how they spell the types that are built in. */
    bool is_class =
        g_ascii_isalpha(*type) && !strpbrk(g_strchomp(type), " (") &&
        !name_listed(type, "std::* bool char short int long float double void true false");
    return is_class ? g_strdup(name_last(type)) : NULL;
}

const char *name_last(const char *plain)
{
    const char *last = plain;
    for (const char *at = plain; *at; at++)
        if ((*at == ':' || *at == '.') && at[1])
            last = at + 1;
    return last;
}

bool name_same(const char *a, const char *b)
{
    size_t size_a = strlen(a), size_b = strlen(b);
    if (size_a < size_b)
        return name_same(b, a);
    const char *tail = a + size_a - size_b;
    return g_str_equal(tail, b) && (tail == a || tail[-1] == ':');
}

GStrv name_words(const char *plain)
{
    g_autoptr(GString) spaced = g_string_new(NULL);
    const char *last = name_last(plain);
    for (const char *at = last; *at; at++) {
        if (!g_ascii_isalpha(*at))
            continue;
        if (spaced->len &&
            (!g_ascii_isalpha(at[-1]) ||
             (g_ascii_isupper(*at) && (g_ascii_islower(at[-1]) || g_ascii_islower(at[1])))))
            g_string_append_c(spaced, ' ');
        g_string_append_c(spaced, g_ascii_tolower(*at));
    }
    return g_strsplit(spaced->str, " ", -1);
}
