#include "workers/sandbox/baked_paths.h"

#include <elf.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/list.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "jobs/build/record.h"

struct BakedPaths {
    GHashTable *holders; /* From a checkout to the name of a file that has its path, or to NULL. */
};

BakedPaths *baked_paths_new(void)
{
    BakedPaths *baked = g_new(BakedPaths, 1);
    baked->holders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return baked;
}

void baked_paths_free(BakedPaths *baked)
{
    g_hash_table_unref(baked->holders);
    g_free(baked);
}

/* Whether MOUNT shows a commit's snapshot in place of a build's checkout. */
static bool is_checkout(const Mount *mount)
{
    return strstr(mount->guest, "/trees/") && !g_str_equal(mount->guest, mount->host);
}

/* Whether the checkout has been at the snapshot's commit since STARTED. Git locks its index while
 * it writes the files, and then moves HEAD. */
static bool has_same_commit(const Mount *checkout, Micros started)
{
    g_autofree char *record_path = g_build_filename(checkout->host, "../record.json", NULL);
    g_autoptr(json_t) json = json_load_file(record_path, 0, NULL);
    g_autoptr(BuildRecord) record = build_record_from_json(json);
    g_autofree char *lock = g_build_filename(checkout->guest, ".git/index.lock", NULL);
    g_autofree char *head_path = g_build_filename(checkout->guest, ".git/HEAD", NULL);
    if (!record || g_file_test(lock, G_FILE_TEST_EXISTS))
        return false;
    g_autofree char *head = files_read(head_path, KIB, NULL, NULL);
    struct stat status;
    return head && g_strcmp0(g_strchomp(head), record->commit) == 0 &&
           stat(head_path, &status) == 0 &&
           status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000 < started;
}

#define LOADED_SIZE(bits, data, size, end)                                                         \
    do {                                                                                           \
        const Elf##bits##_Ehdr *file = (const void *)(data);                                       \
        Elf##bits##_Phdr segment;                                                                  \
        for (size_t i = 0, at = file->e_phoff; i < file->e_phnum && at <= (size) - sizeof segment; \
             i++, at += sizeof segment) {                                                          \
            memcpy(&segment, (data) + at, sizeof segment);                                         \
            (end) = MAX(end, (size_t)segment.p_offset + segment.p_filesz);                         \
        }                                                                                          \
    } while (0)

/* How much of a file a running program can use. Debug information always names the checkout, and
 * comes after the last segment. */
static size_t usable_size(const char *data, size_t size)
{
    if (size < sizeof(Elf64_Ehdr) || memcmp(data, ELFMAG, SELFMAG) != 0)
        return size >= 8 && !memcmp(data, "!<arch>\n", 8) ? 0 : size;
    size_t end = 0;
    if (data[EI_CLASS] == ELFCLASS64)
        LOADED_SIZE(64, data, size, end);
    else
        LOADED_SIZE(32, data, size, end);
    return MIN(end, size);
}

/* The name of a file or link, at or under PATH, in which PATTERN matches; NULL if there is none. */
static char *find_holder(const char *path, const Pattern *pattern)
{
    g_autofree char *target = g_file_read_link(path, NULL);
    if (target)
        return pattern_find(pattern, target, strlen(target), NULL) ? g_path_get_basename(path)
                                                                   : NULL;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
        const char *data = file ? g_mapped_file_get_contents(file) : NULL;
        size_t size = data ? usable_size(data, g_mapped_file_get_length(file)) : 0;
        return size && pattern_find(pattern, data, size, NULL) ? g_path_get_basename(path) : NULL;
    }
    g_auto(GStrv) names = files_list(path, NULL);
    char *holder = NULL;
    for (char **name = names; name && *name && !holder; name++) {
        g_autofree char *child = g_build_filename(path, *name, NULL);
        holder = find_holder(child, pattern);
    }
    return holder;
}

/* The name of a source file, as from __FILE__ in an assert, is only ever printed. */
static char *search_builds(const Job *job, const char *checkout)
{
    g_autofree char *escaped = g_regex_escape_string(checkout, -1);
    g_autofree char *source =
        g_strconcat(escaped, "(?!/[\\w./+-]*\\.(?:[ch](?:c|h|pp|xx)?|go|rs)\\b)", NULL);
    g_autoptr(Pattern) pattern = pattern_new(source, NULL);
    char *holder = NULL;
    each_in (const Mount, mount, job->mounts)
        if (!holder && g_str_has_suffix(mount->guest, "/out"))
            holder = find_holder(mount->host, pattern);
    return holder;
}

char *baked_paths_why_untested(BakedPaths *baked, const Job *job, Micros started)
{
    each_in (const Mount, mount, job->mounts) {
        if (!is_checkout(mount) || has_same_commit(mount, started))
            continue;
        if (!g_hash_table_contains(baked->holders, mount->guest))
            g_hash_table_insert(baked->holders, g_strdup(mount->guest),
                                search_builds(job, mount->guest));
        const char *holder = g_hash_table_lookup(baked->holders, mount->guest);
        g_autofree char *name = holder ? text_printable(holder) : NULL;
        if (name)
            return g_strdup_printf("%s has the path of the build's checkout, which does not hold "
                                   "this commit now; allow user namespaces, or keep that path out "
                                   "of the build and give the test {source}",
                                   name);
    }
    return NULL;
}
