#include "controller/investigate/source_lines.h"

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "jobs/git/libgit2.h"

enum {
    LINES_EACH_WAY = 3,
    LONGEST_LINE = 240,
};

static char *shorten_line(const char *line, size_t size)
{
    if (size <= LONGEST_LINE)
        return g_strndup(line, size);
    /* The cut must not fall inside a character. */
    int kept = (int)((g_utf8_find_prev_char(line, line + LONGEST_LINE + 1) ?: line) - line);
    return g_strdup_printf("%.*s… (%s more bytes in the file)", kept, line,
                           units_count((int64_t)size - kept).text);
}

static SourceExcerpt *excerpt_around(int64_t line, const char *text, size_t size)
{
    int64_t first = MAX(line - LINES_EACH_WAY, 1);
    int64_t number = 1;
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    for (const char *at = text, *end = text + size; at < end && number <= line + LINES_EACH_WAY;
         number++) {
        const char *stop = memchr(at, '\n', (size_t)(end - at)) ?: end;
        if (number >= first) {
            g_autofree char *content = shorten_line(at, (size_t)(stop - at));
            g_strv_builder_add(lines, g_strchomp(content));
        }
        at = stop + 1;
    }
    if (line <= 0 || number <= line)
        return NULL;
    SourceExcerpt *excerpt = g_new(SourceExcerpt, 1);
    *excerpt = (SourceExcerpt){(int)first, g_strv_builder_end(lines)};
    return excerpt;
}

static git_repository *open_mirror(Store *store)
{
    g_autofree char *mirror = g_build_filename(store_state(store), "repos", "project.git", NULL);
    git_repository *git = NULL;
    git_libgit2_init();
    return git_repository_open_bare(&git, mirror) == 0 ? git : NULL;
}

static GBytes *read_file(git_repository *git, const char *sha, const char *name)
{
    g_autofree char *revision = g_strconcat(sha, ":", name, NULL);
    g_autoptr(git_object) found = NULL;
    if (git_revparse_single(&found, git, revision) < 0 || git_object_type(found) != GIT_OBJECT_BLOB)
        return NULL;
    return g_bytes_new(git_blob_rawcontent((git_blob *)found), git_blob_rawsize((git_blob *)found));
}

GBytes *source_file(Store *store, const char *sha, const char *name)
{
    g_autoptr(git_repository) git = open_mirror(store);
    return git ? read_file(git, sha, name) : NULL;
}

SourceExcerpt *source_from_commit(Store *store, const char *sha, const CodeLocation *location)
{
    const char *file = location->file;
    g_autoptr(git_repository) git = sha && *sha && file ? open_mirror(store) : NULL;
    if (!git)
        return NULL;
    /* Wherever it was built, its path in the repository is the longest tail that is there. */
    g_autofree char *path = g_canonicalize_filename(file, "/");
    g_autoptr(GBytes) text = NULL;
    for (const char *slash = path; slash && !text; slash = strchr(slash + 1, '/'))
        text = read_file(git, sha, slash + 1);
    if (!text || !g_bytes_get_size(text))
        return NULL;
    return excerpt_around(location->line, g_bytes_get_data(text, NULL), g_bytes_get_size(text));
}

SourceExcerpt *source_from_disk(const CodeLocation *location)
{
    static const char *const endings[] = {".c",   ".h",   ".cc", ".cpp", ".cxx", ".hh", ".hpp",
                                          ".hxx", ".inl", ".s",  ".rs",  ".go",  ".zig"};
    const char *file = location->file;
    if (!file || text_index(strrchr(file, '.'), endings, G_N_ELEMENTS(endings)) < 0 ||
        !g_file_test(file, G_FILE_TEST_IS_REGULAR) || g_file_test(file, G_FILE_TEST_IS_SYMLINK))
        return NULL;
    size_t size;
    g_autofree char *text = files_read(file, 16 * MIB, &size, NULL);
    return text ? excerpt_around(location->line, text, size) : NULL;
}
