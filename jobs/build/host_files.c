#include "jobs/build/host_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "jobs/build/read_watch.h"
#include "jobs/file_glob.h"
#include "jobs/guest.h"

static const WatchFlags whole_folder = WATCH_SUBFOLDERS | WATCH_LINKS | WATCH_LISTINGS;

/* No file ever has this stamp. */
static const char changed_meanwhile[] = "changing";

/* An item of a list is a path or, for a program on PATH, a bare name. */
struct HostFilesWatch {
    HostFilesSpec spec;
    ReadWatch *reads;
    GPtrArray *absent;  /* Paths that the step names, and that did not exist when it began. */
    bool globs_project; /* The step has a pattern for files of the project's own folder. */
};

static char *find_program(const char *name, const char *search)
{
    g_auto(GStrv) folders = g_strsplit(search, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        if (**folder == '/' && access(path, X_OK) == 0 && !g_file_test(path, G_FILE_TEST_IS_DIR))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* The user's small files go by their content, since a fresh clone gives them new times. */
static char *stamp_of(const char *item, const char *search)
{
    g_autofree char *path = *item == '/' ? g_strdup(item) : find_program(item, search);
    struct stat status;
    Hash hash;
    if (!path || stat(path, &status) < 0)
        return g_strdup("absent");
    if (S_ISDIR(status.st_mode)) {
        g_auto(GStrv) names = files_list(path, NULL);
        return g_strndup(hash_strings(names ? (const char *const *)names : STRINGS("")).hex, 16);
    }
    if (status.st_size <= MIB && !files_is_within(path, "/usr") && !guest_is_system_path(path) &&
        S_ISREG(status.st_mode) && hash_file(path, &hash, NULL))
        return g_strdup_printf("%.16s-%d", hash.hex, !!(status.st_mode & S_IXUSR));
    return g_strdup_printf("%jd-%jd.%ld", (intmax_t)status.st_size, (intmax_t)status.st_mtime,
                           status.st_mtim.tv_nsec);
}

/* Where compilers for ARCH keep their own parts, and look for headers. */
static GStrv toolchain_folders(Arch arch)
{
    g_autofree char *cross = g_strconcat("/usr/", arch_info(arch)->triple, NULL);
    return g_strdupv((GStrv)STRINGS("/usr/include", "/usr/local/include", "/usr/lib/gcc",
                                    "/usr/lib/gcc-cross", cross));
}

static GStrv library_folders(Arch arch)
{
    g_autofree char *own = g_strconcat("/usr/lib/", arch_info(arch)->triple, NULL);
    return g_strdupv((GStrv)STRINGS(own, "/usr/local/lib"));
}

/* The path that WORD of a command stands for, or NULL. */
static char *path_in_word(const char *word, const char *project)
{
    const char *const prefixes[][2] = {
        {"$FARM_PROJECT", project},  {"${FARM_PROJECT}", project},  {"{project}", project},
        {"$HOME", g_get_home_dir()}, {"${HOME}", g_get_home_dir()}, {"~", g_get_home_dir()},
    };
    if (*word == '-')
        word += strspn(word, "-" G_CSET_a_2_z G_CSET_A_2_Z);
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (!g_str_has_prefix(word, prefixes[i][0]))
            continue;
        g_autofree char *rest = g_strconcat("./", word + strlen(prefixes[i][0]), NULL);
        return g_canonicalize_filename(rest, prefixes[i][1]);
    }
    return *word == '/' && word[1] != '/' ? g_canonicalize_filename(word, NULL) : NULL;
}

/* A script's neighbours are watched with it, since it may include them. Caches are left out: what
 * they hold changes all the time, and does not change what is built. */
static void watch_named_path(HostFilesWatch *watch, const char *named)
{
    bool is_glob = strpbrk(named, "*?[") != NULL;
    g_autofree char *path =
        is_glob ? g_strndup(named, MAX(file_glob_fixed_size(named), 2) - 1) : g_strdup(named);
    g_autofree char *parent = g_path_get_dirname(path);
    bool in_project = files_is_within(path, watch->spec.project);
    watch->globs_project |= is_glob && g_str_equal(path, watch->spec.project);
    if (guest_is_system_path(path) || strstr(path, "/.farm") ||
        (!in_project && (guest_is_too_wide(path) || strcasestr(path, "cache"))))
        return;

    if (access(path, F_OK) < 0)
        g_ptr_array_add(watch->absent, g_strdup(path));
    else
        read_watch_add(watch->reads, path, whole_folder);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && !guest_is_too_wide(parent))
        read_watch_add(watch->reads, parent, WATCH_LINKS);
}

static void watch_named_paths(HostFilesWatch *watch)
{
    g_auto(GStrv) pieces = g_strsplit_set(watch->spec.text, "\"'", -1);
    g_autofree char *unquoted = g_strjoinv("", pieces);
    g_auto(GStrv) words = g_strsplit_set(unquoted, " \t\n=:,;()<>|&`", -1);
    for (char **word = words; *word; word++) {
        g_autofree char *path = path_in_word(*word, watch->spec.project);
        if (path)
            watch_named_path(watch, path);
    }
}

/* Takes FOLDERS. */
static void watch_folders(HostFilesWatch *watch, GStrv folders, WatchFlags flags)
{
    for (char **folder = folders; *folder; folder++)
        if (**folder == '/')
            read_watch_add(watch->reads, *folder, flags);
    g_strfreev(folders);
}

HostFilesWatch *host_files_watch(const HostFilesSpec *spec)
{
    HostFilesWatch *watch = g_new(HostFilesWatch, 1);
    *watch = (HostFilesWatch){*spec, read_watch_new(), list_new(g_free), false};
    watch_folders(watch, library_folders(spec->arch), WATCH_FILES);
    watch_folders(watch, toolchain_folders(spec->arch), WATCH_SUBFOLDERS);
    if (spec->knows_project)
        read_watch_add(watch->reads, spec->project, whole_folder);
    watch_folders(watch, g_strsplit(spec->search, ":", -1), WATCH_LINKS);
    watch_named_paths(watch);
    read_watch_start(watch->reads);
    return watch;
}

void host_files_watch_free(HostFilesWatch *watch)
{
    if (!watch)
        return;
    read_watch_free(watch->reads);
    g_ptr_array_unref(watch->absent);
    g_free(watch);
}

/* Farm itself reads farm.toml and lists its folder, and every program on the host reads shared
 * libraries. */
static bool is_read_by_others(const HostFilesWatch *watch, const char *path)
{
    g_autofree char *settings = g_build_filename(watch->spec.project, "farm.toml", NULL);
    return g_str_equal(path, settings) ||
           (g_str_equal(path, watch->spec.project) && !watch->globs_project) ||
           (files_is_within(path, "/usr/lib") && strstr(path, ".so"));
}

/* A program goes by its name, so that it counts when PATH comes to find another of that name. */
static char *item_for(const char *path, const char *search)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *found = access(path, X_OK) == 0 ? find_program(name, search) : NULL;
    struct stat one, other;
    bool same = found && stat(found, &one) == 0 && stat(path, &other) == 0 &&
                one.st_dev == other.st_dev && one.st_ino == other.st_ino;
    return same ? g_steal_pointer(&name) : g_strdup(path);
}

/* LINES is sorted, and maps each item to its stamp. STAMP is NULL for the one that it has now. */
static void add_item(GTree *lines, const char *item, const char *stamp, const char *search)
{
    if (stamp || !g_tree_lookup(lines, item))
        g_tree_insert(lines, g_strdup(item), stamp ? g_strdup(stamp) : stamp_of(item, search));
}

static void add_reads(HostFilesWatch *watch, GTree *lines)
{
    const char *search = watch->spec.search;
    bool complete = true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, read_watch_stop(watch->reads, &complete));
    for (void *path, *use; g_hash_table_iter_next(&each, &path, &use);) {
        if (GPOINTER_TO_UINT(use) == FILE_USE_WRITTEN || is_read_by_others(watch, path))
            continue;
        g_autofree char *item = item_for(path, search);
        add_item(lines, item, GPOINTER_TO_UINT(use) == FILE_USE_READ ? NULL : changed_meanwhile,
                 search);
    }
    if (!complete)
        log_notice("Not all that the build read could be watched, so an edit may be missed: list "
                   "its scripts in `files`, or raise the fs.inotify limits");
}

/* A line is a stamp, a space and an item with C's escapes. NULL if LINE is not one. */
static char *item_of_line(const char *line)
{
    return strchr(line, ' ') ? g_strcompress(strchr(line, ' ') + 1) : NULL;
}

static gboolean write_line(void *item, void *stamp, void *text)
{
    g_autofree char *escaped = g_strescape(item, NULL);
    g_string_append_printf(text, "%s %s\n", (const char *)stamp, escaped);
    return FALSE;
}

static int by_item(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return strcmp(a, b);
}

char *host_files_list(HostFilesWatch *watch, const char *earlier)
{
    const char *search = watch->spec.search;
    g_autoptr(GTree) lines = g_tree_new_full(by_item, NULL, g_free, g_free);
    add_reads(watch, lines);
    each_in (const char, path, watch->absent)
        if (access(path, F_OK) < 0)
            add_item(lines, path, NULL, search);
    g_auto(GStrv) old = g_strsplit(earlier ?: "", "\n", -1);
    for (char **line = old; *line; line++) {
        g_autofree char *item = item_of_line(*line);
        if (item)
            add_item(lines, item, NULL, search);
    }
    /* A compiler cache may have served the result, so that the compiler itself was never run. */
    for (const char *const *tool = STRINGS("gcc", "g++"); *tool; tool++) {
        g_autofree char *name = g_strconcat(arch_info(watch->spec.arch)->triple, "-", *tool, NULL);
        add_item(lines, name, NULL, search);
    }
    GString *text = g_string_new(NULL);
    g_tree_foreach(lines, write_line, text);
    return g_string_free(text, FALSE);
}

Hash host_files_changes(const char *list, const char *search)
{
    g_auto(GStrv) lines = g_strsplit(list, "\n", -1);
    g_autoptr(GString) changes = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        g_autofree char *item = item_of_line(*line);
        g_autofree char *stamp = item ? stamp_of(item, search) : NULL;
        if (item && !(g_str_has_prefix(*line, stamp) && (*line)[strlen(stamp)] == ' '))
            write_line(item, stamp, changes);
    }
    return changes->len ? hash_bytes(changes->str, changes->len) : (Hash){0};
}

/* Takes PATHS. */
static void add_times(GString *times, GStrv paths)
{
    for (char **path = paths; *path; path++) {
        struct stat status = {0};
        stat(*path, &status);
        g_string_append_printf(times, "%jd.%ld ", (intmax_t)status.st_mtime,
                               status.st_mtim.tv_nsec);
    }
    g_strfreev(paths);
}

Hash host_files_installed(const char *search, Arch arch)
{
    g_autoptr(GString) times = g_string_new(NULL);
    add_times(times, g_strdupv((GStrv)STRINGS("/var/lib/dpkg/status", "/etc/ld.so.cache")));
    add_times(times, g_strsplit(search, ":", -1));
    add_times(times, toolchain_folders(arch));
    add_times(times, library_folders(arch));
    return hash_bytes(times->str, times->len);
}
