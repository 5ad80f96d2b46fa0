#include "base/mask.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/pattern.h"

enum {
    SHORTEST_SECRET = 4, /* Also the size of the pieces that are indexed. */
    SHORTEST_VALUE = 6,
    SHORTEST_PIECE = 8,
    LONGEST_WORD = 19,
    FILTER_BITS = 16,
};

/* A position in one spelling of a secret. */
typedef struct {
    const char *spelling;
    size_t offset;
} Position;

static struct {
    GRWLock lock;
    GHashTable *spellings; /* Owns them. */
    GHashTable *index;     /* From four bytes to a GArray of the Positions where they occur. */
    bool filter[1 << FILTER_BITS]; /* By a hash of the index's keys, to pass over text quickly. */
    Pattern *url;
    Pattern *user;
    Pattern *parameter;
} known;

static void start(void)
{
    static gsize started;
    if (!g_once_init_enter(&started))
        return;
    known.spellings = g_hash_table_new(g_str_hash, g_str_equal);
    known.index = g_hash_table_new(NULL, NULL);
    known.url = pattern_new(":\\\\?/\\\\?/([^\\s\"<>\\x00]+)", NULL);
    /* A user's name may be a token, unless it is git's. A password may hold a bare / or @. */
    known.user = pattern_new("\\A(?|(?!git@)([^/?#]+)@|([^/?#:\\[]+:(?!\\d*[/?#])[^@]+)@)", NULL);
    known.parameter = pattern_new("(?i)[?&;#][\\w.-]{0,40}(?:token|secret|password|passwd|pwd|key|"
                                  "sig|signature|credential|auth|jwt)=([^&#']+)",
                                  NULL);
    g_once_init_leave(&started, 1);
}

static uint32_t key_at(const char *text)
{
    uint32_t key;
    memcpy(&key, text, sizeof key);
    return key;
}

static bool *filter_of(uint32_t key)
{
    return &known.filter[key * 2654435761U >> (32 - FILTER_BITS)];
}

/* Takes SPELLING. */
static void add_spelling(char *spelling, size_t shortest)
{
    size_t size = strlen(spelling);
    if (size < shortest || g_hash_table_contains(known.spellings, spelling)) {
        g_free(spelling);
        return;
    }
    g_hash_table_add(known.spellings, spelling);
    for (size_t offset = 0; offset + SHORTEST_SECRET <= size; offset++) {
        uint32_t key = key_at(spelling + offset);
        GArray *positions = g_hash_table_lookup(known.index, GUINT_TO_POINTER(key));
        if (!positions) {
            positions = g_array_new(FALSE, FALSE, sizeof(Position));
            g_hash_table_insert(known.index, GUINT_TO_POINTER(key), positions);
        }
        g_array_append_val(positions, ((Position){spelling, offset}));
        *filter_of(key) = true;
    }
}

/* Base64 works on three bytes at a time, so a value has three spellings within a longer text such
 * as "user:password". The characters at either end depend on its neighbours, and are left out. */
static void add_base64(const char *value)
{
    for (int before = 0; before < 3; before++) {
        g_autofree char *shifted = g_strdup_printf("%*s%s", before, "", value);
        g_autofree char *encoded = g_base64_encode((const guchar *)shifted, strlen(shifted));
        encoded[strlen(shifted) * 8 / 6] = '\0';
        char *own = encoded + (before * 8 + 5) / 6;
        add_spelling(g_strdup(own), SHORTEST_VALUE);
        add_spelling(g_strdup(g_strdelimit(g_strdelimit(own, "+", '-'), "/", '_')), SHORTEST_VALUE);
    }
}

static void add_hex(const char *value)
{
    GString *hex = g_string_new(NULL);
    for (; *value; value++)
        g_string_append_printf(hex, "%02x", (guchar)*value);
    add_spelling(g_ascii_strup(hex->str, -1), SHORTEST_VALUE);
    add_spelling(g_string_free(hex, FALSE), SHORTEST_VALUE);
}

static bool is_known(const char *value)
{
    g_rw_lock_reader_lock(&known.lock);
    bool found = g_hash_table_contains(known.spellings, value);
    g_rw_lock_reader_unlock(&known.lock);
    return found;
}

void mask_add_secret(const char *value)
{
    start();
    if (strlen(value) < SHORTEST_SECRET || is_known(value))
        return;
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    g_auto(GStrv) lines = g_strsplit(value, "\n", -1);

    g_rw_lock_writer_lock(&known.lock);
    add_spelling(g_strdup(value), SHORTEST_SECRET);
    for (char **line = lines; *line; line++)
        add_spelling(g_strdup(g_strstrip(*line)), SHORTEST_VALUE);
    add_spelling(g_uri_escape_string(value, NULL, FALSE), SHORTEST_SECRET);
    add_spelling(g_strescape(value, NULL), SHORTEST_SECRET);
    add_spelling(g_markup_escape_text(valid, -1), SHORTEST_SECRET);
    add_base64(value);
    add_hex(value);
    g_rw_lock_writer_unlock(&known.lock);
}

/* Also a list of paths, such as PATH, that starts with one. */
static bool is_existing_path(const char *value)
{
    g_autofree char *first = g_strndup(value, strcspn(value, ":"));
    return *first == '/' && g_file_test(first, G_FILE_TEST_EXISTS);
}

void mask_add_variable(const char *name)
{
    const char *value = g_getenv(name);
    start();
    if (!value || is_known(value) || is_existing_path(value))
        return;
    bool is_number = strlen(value) <= 10 && !value[strspn(value, G_CSET_DIGITS)];
    if ((strlen(value) >= SHORTEST_VALUE && !is_number) ||
        g_regex_match_simple("TOKEN|SECRET|PASS|KEY|AUTH|CRED|PIN$", name,
                             G_REGEX_CASELESS | G_REGEX_RAW, 0))
        mask_add_secret(value);
}

static void hide(char *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (data[i] != '\n')
            data[i] = '*';
}

static bool has_digit(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (g_ascii_isdigit(text[i]))
            return true;
    return false;
}

/* How many of the LEFT bytes at TEXT to hide, because they match the secret at POSITION. A short
 * piece from within a secret may be an ordinary word, and stays unless it has a digit. */
static size_t size_to_hide(const char *text, size_t left, Position position)
{
    const char *piece = position.spelling + position.offset;
    size_t size = 0;
    while (size < left && piece[size] && piece[size] == text[size])
        size++;
    if (position.offset == 0)
        return !piece[size] || size >= SHORTEST_PIECE || (size == left && size >= SHORTEST_VALUE)
                   ? size
                   : 0;
    return size > LONGEST_WORD || (size >= SHORTEST_PIECE && has_digit(text, size)) ? size : 0;
}

/* Secrets may overlap, so a stretch is hidden only once the search has left it. */
static bool mask_values(char *data, size_t size)
{
    size_t from = 0, to = 0;
    g_rw_lock_reader_lock(&known.lock);
    bool any = g_hash_table_size(known.index) > 0;
    for (size_t at = 0; any && at + SHORTEST_SECRET <= size; at++) {
        uint32_t key = key_at(data + at);
        const GArray *positions =
            *filter_of(key) ? g_hash_table_lookup(known.index, GUINT_TO_POINTER(key)) : NULL;
        for (guint i = 0; positions && i < positions->len; i++) {
            Position position = g_array_index(positions, Position, i);
            if (at < to && position.offset > 0)
                continue;
            size_t found = size_to_hide(data + at, size - at, position);
            if (found && at >= to) {
                hide(data + from, to - from);
                from = at;
            }
            to = found ? MAX(to, at + found) : to;
        }
    }
    g_rw_lock_reader_unlock(&known.lock);
    hide(data + from, to - from);
    return to > 0;
}

/* Hides the first group of each match. */
static bool mask_matches(const Pattern *pattern, char *data, size_t size, bool only_first)
{
    bool found = false;
    PatternMatch match;
    for (size_t at = 0;
         !(found && only_first) && pattern_find(pattern, data + at, size - at, &match);
         found = true) {
        at = (size_t)(match.groups[1].start - data);
        hide(data + at, match.groups[1].size);
        at += match.groups[1].size;
    }
    return found;
}

static bool mask_urls(char *data, size_t size)
{
    bool found = false;
    PatternMatch url;
    for (size_t at = 0; pattern_find(known.url, data + at, size - at, &url);) {
        at = (size_t)(url.groups[1].start - data);
        /* Another URL may follow with no space between. */
        const char *next = memmem(data + at, url.groups[1].size, "://", strlen("://"));
        size_t own = next ? (size_t)(next - data) - at : url.groups[1].size;
        found |= mask_matches(known.user, data + at, own, true);
        found |= mask_matches(known.parameter, data + at, own, false);
        at += own;
    }
    return found;
}

bool mask_bytes(char *data, size_t size)
{
    start();
    if (!size)
        return false;
    bool had_value = mask_values(data, size);
    return mask_urls(data, size) || had_value;
}

void mask_text(char *text)
{
    if (text)
        mask_bytes(text, strlen(text));
}

bool mask_file(Fd *fd, GError **error)
{
    /* The mapping is private: what is written to it does not reach the file. */
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(*fd, TRUE, error);
    if (!file)
        return false;
    char *data = g_mapped_file_get_contents(file);
    size_t size = g_mapped_file_get_length(file);
    if (!mask_bytes(data, size))
        return true;

    g_auto(Fd) copy = memfd_create("masked", MFD_CLOEXEC);
    if (copy < 0 || !files_write_all(copy, data, size) || lseek(copy, 0, SEEK_SET) < 0)
        return error_errno(error, "cannot mask the secrets in a file");
    files_close(fd);
    *fd = g_steal_fd(&copy);
    return true;
}
