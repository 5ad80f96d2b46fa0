#include "controller/investigate/binary_changes.h"

#include "base/files.h"
#include "base/list.h"
#include "base/process.h"
#include "jobs/file_glob.h"
#include "jobs/guest.h"
#include "jobs/linkage.h"
#include "triage/frames.h"

typedef struct {
    const Job *job;
    const char *build; /* Its {build}; may be NULL. */
    GHashTable *files; /* A binary's name -> its path on this host. */
} Binaries;

static bool is_binary(const char *host)
{
    Arch arch;
    return g_file_test(host, G_FILE_TEST_IS_REGULAR) && !g_str_has_suffix(host, ".o") &&
           arch_of_file(host, &arch, NULL);
}

/* The guest's path of the library NAME. */
static char *find_library(const Job *job, const Linkage *linkage, const char *name)
{
    g_auto(GStrv) named = guest_library_path(job);
    g_autofree char *system = g_strconcat("/usr/lib/", arch_info(job->arch)->triple, NULL);
    return guest_find_in(job, (const char *const *)named, name)
               ?: guest_find_in(job, (const char *const *)linkage->folders, name)
                      ?: guest_find_in(job, STRINGS("/usr/local/lib", system, "/usr/lib"), name);
}

/* Adds the guest's PATH if it is a binary, and the libraries that it needs. One in the build is
 * named by its path there, and any other is called NAME. */
static void add(Binaries *binaries, const char *path, const char *name)
{
    const Job *job = binaries->job;
    g_autofree char *real = mounts_follow_links(job->mounts, job->image.host, path);
    g_autofree char *host = guest_to_host(job, real);
    if (binaries->build && files_is_within(real, binaries->build) && real[strlen(binaries->build)])
        name = real + strlen(binaries->build) + 1;
    if (!host || g_hash_table_contains(binaries->files, name) || !is_binary(host))
        return;
    g_hash_table_insert(binaries->files, g_strdup(name), g_strdup(host));

    g_auto(Linkage) linkage = linkage_read(host, real);
    for (char **needed = linkage.needed; *needed; needed++) {
        g_autofree char *library = find_library(job, &linkage, *needed);
        if (library)
            add(binaries, library, *needed);
    }
}

/* PROGRAM is what the job's program is called, since a new build of it may have another name. */
static GHashTable *binaries_of(const Job *job, const char *program)
{
    Binaries binaries = {job, g_environ_getenv(job->env, "FARM_OUT"),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    for (char **word = job->command; *word; word++) {
        g_autofree char *path = g_canonicalize_filename(*word, job->folder);
        g_autofree char *name = g_path_get_basename(path);
        add(&binaries, path, *word == guest_own_program(job) ? program : name);
    }
    if (!binaries.build)
        return binaries.files;
    g_autoptr(GPtrArray) files = file_glob(binaries.build, "**");
    each_in (const char, file, files) {
        g_autofree char *path = g_build_filename(binaries.build, file, NULL);
        add(&binaries, path, file);
    }
    return binaries.files;
}

static bool is_same_file(const char *one, const char *other)
{
    Hash first, second;
    return one && other &&
           (g_str_equal(one, other) ||
            (hash_file(one, &first, NULL) && hash_file(other, &second, NULL) &&
             g_str_equal(first.hex, second.hex)));
}

static char *program_folder(const Job *job)
{
    g_autofree char *path = g_canonicalize_filename(guest_own_program(job), job->folder);
    return g_path_get_dirname(path);
}

static void add_loaded(const Job *control, const Job *candidate, const GPtrArray *loaded,
                       GHashTable *before, GHashTable *after)
{
    g_autofree char *old = program_folder(control);
    g_autofree char *new = program_folder(candidate);

    each_in (const char, path, loaded) {
        const char *name = path_last(path);
        g_autofree char *folder = g_path_get_dirname(path);
        g_autofree char *moved = g_build_filename(new, name, NULL);
        if (!g_str_equal(folder, old) || g_hash_table_contains(before, name) ||
            g_str_equal(name, path_last(guest_own_program(control))))
            continue;
        add(&(Binaries){control, NULL, before}, path, name);
        add(&(Binaries){candidate, NULL, after}, moved, name);
    }
}

GStrv binary_changes(const Job *control, const Job *candidate, const GPtrArray *loaded)
{
    g_autofree char *program = g_path_get_basename(guest_own_program(candidate));
    g_autoptr(GHashTable) before = binaries_of(control, program);
    g_autoptr(GHashTable) after = binaries_of(candidate, program);
    add_loaded(control, candidate, loaded, before, after);
    g_autoptr(GList) names =
        g_list_sort(g_list_concat(g_hash_table_get_keys(before), g_hash_table_get_keys(after)),
                    (GCompareFunc)g_strcmp0);

    g_autoptr(GStrvBuilder) changed = g_strv_builder_new();
    for (const GList *name = names; name; name = name->next) {
        bool repeated = name->prev && g_str_equal(name->prev->data, name->data);
        if (!repeated && !is_same_file(g_hash_table_lookup(before, name->data),
                                       g_hash_table_lookup(after, name->data)))
            g_strv_builder_add(changed, name->data);
    }
    return g_strv_builder_end(changed);
}
