#include "jobs/host_libraries.h"

#include "base/list.h"
#include "base/process.h"
#include "jobs/file_glob.h"
#include "jobs/guest.h"
#include "jobs/linkage.h"
#include "jobs/wrapped_command.h"

enum {
    FILE_LIMIT = 512
};

typedef struct {
    Job *job;
    const char *build;
    GPtrArray *files; /* Guest paths of the programs and libraries that are not the image's. */
    GHashTable *seen; /* The names of the libraries that have been looked for. */
} LibraryWalk;

static char *find_on_host(Arch arch, const char *name)
{
    const ArchInfo *info = arch_info(arch);
    const char *const folders[][3] = {
        {"/usr/local/lib", info->multiarch, ""},
        {"/usr/local/lib", "", ""},
        {"/usr/lib", info->multiarch, ""},
        {"/usr", info->triple, "lib"},
        {"/usr/lib64", "", ""},
        {"/usr/lib", "", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path =
            g_build_filename(folders[i][0], folders[i][1], folders[i][2], name, NULL);
        Arch its;
        if (arch_of_file(path, &its, NULL) && its == arch)
            return realpath(path, NULL);
    }
    return NULL;
}

/* The host's copy of a library that the project builds is not the one under test. */
static bool is_projects(const LibraryWalk *walk, const char *name)
{
    g_autofree char *pattern = g_strconcat("**/", name, NULL);
    g_autoptr(GPtrArray) found = walk->build ? file_glob(walk->build, pattern) : NULL;
    return found && found->len;
}

static void find_library(LibraryWalk *walk, const Linkage *user, const char *name)
{
    Job *job = walk->job;
    g_auto(GStrv) named = guest_library_path(job);
    char *own = guest_find_in(job, (const char *const *)named, name)
                    ?: guest_find_in(job, (const char *const *)user->folders, name);
    if (own) {
        g_ptr_array_add(walk->files, own);
        return;
    }
    g_autofree char *system = g_build_filename("/usr/lib", arch_info(job->arch)->multiarch, NULL);
    g_autofree char *in_image = guest_find_in(job, STRINGS(system, "/usr/lib"), name);
    g_autofree char *host = in_image || strchr(name, '/') ? NULL : find_on_host(job->arch, name);
    if (!host || is_projects(walk, name))
        return;
    char *guest = g_build_filename(system, name, NULL);
    mounts_set(job->mounts, guest, host);
    g_ptr_array_add(walk->files, guest);
}

static void add_programs(LibraryWalk *walk, GStrv words)
{
    for (; words && *words; words++) {
        g_autofree char *path = g_canonicalize_filename(*words, walk->job->folder);
        if (mounts_find(walk->job->mounts, path))
            g_ptr_array_add(walk->files, g_steal_pointer(&path));
    }
}

void host_libraries_mount(Job *job, const char *build)
{
    g_autoptr(GPtrArray) files = list_new(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LibraryWalk walk = {job, build, files, seen};
    guint script = wrapped_command_script(job->command);
    g_auto(GStrv) script_words =
        script ? g_strsplit_set(job->command[script], " \t\n;|&()'\"", -1) : NULL;
    add_programs(&walk, job->command);
    add_programs(&walk, script_words);

    for (guint i = 0; i < MIN(files->len, FILE_LIMIT); i++) {
        g_autofree char *real = mounts_follow_links(job->mounts, job->image.host, files->pdata[i]);
        g_autofree char *host = guest_to_host(job, real);
        g_auto(Linkage) linkage = host ? linkage_read(host, real) : (Linkage){0};
        for (char **name = linkage.needed; name && *name; name++)
            if (g_hash_table_add(seen, g_strdup(*name)))
                find_library(&walk, &linkage, *name);
    }
}
