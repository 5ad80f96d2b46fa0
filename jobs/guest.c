#include "jobs/guest.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "jobs/file_glob.h"
#include "jobs/linkage.h"
#include "jobs/wrapped_command.h"

enum {
    LIBRARY_LIMIT = 256
};

char *guest_to_host(const Job *job, const char *path)
{
    g_autofree char *plain = mounts_follow_links(job->mounts, job->image.host, path);
    g_autofree char *host = mounts_locate(job->mounts, job->image.host, plain);
    return host && g_file_test(host, G_FILE_TEST_EXISTS) ? g_steal_pointer(&host) : NULL;
}

static char *try_program(const Job *job, const char *folder, const char *name)
{
    g_autofree char *base = g_canonicalize_filename(folder, job->folder);
    g_autofree char *path = g_canonicalize_filename(name, base);
    g_autofree char *host = guest_to_host(job, path);
    return host && g_file_test(host, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

char *guest_find_program(const Job *job, const char *name)
{
    const char *search = strchr(name, '/') ? "" : g_environ_getenv(job->env, "PATH") ?: GUEST_PATH;
    g_auto(GStrv) folders = g_strsplit(search, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        char *path = try_program(job, *folder, name);
        if (path)
            return path;
    }
    return try_program(job, ".", name);
}

bool guest_is_system_path(const char *path)
{
    static const char *const folders[] = {
        "/bin",      "/sbin",    "/lib",       "/lib32",     "/lib64",       "/usr/bin",
        "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/share",
        "/etc",      "/proc",    "/sys",       "/dev",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (files_is_within(path, folders[i]))
            return true;
    return false;
}

bool guest_is_too_wide(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) &&
           (!strchr(path + 1, '/') || files_is_within(g_get_home_dir(), path) ||
            g_str_equal(path, "/var/tmp"));
}

static bool is_on_host_root(const Job *job)
{
    return g_strcmp0(job->image.host, "/") == 0;
}

/* The host's root has every file, but a guest sees only its system folders unless told. */
static bool is_in_image(const Job *job, const char *path)
{
    if (!job->image.host || is_on_host_root(job))
        return false;
    g_autofree char *host = guest_to_host(job, path);
    return host != NULL;
}

/* Where PATH leads after following the links in mounts; NULL if that is mounted already. */
static char *find_unmounted(const Job *job, const char *path)
{
    g_autofree char *place = mounts_follow_links(job->mounts, NULL, path);
    return mounts_find(job->mounts, place) || g_str_equal(place, "/") ? NULL
                                                                      : g_steal_pointer(&place);
}

static bool has_file(const GPtrArray *redirects, const char *path, GFileTest test)
{
    g_autofree char *host = mounts_redirect(redirects, path);
    return g_file_test(host, test);
}

/* As realpath(). */
static char *real_path(const GPtrArray *redirects, const char *path)
{
    if (!redirects)
        return realpath(path, NULL);
    return has_file(redirects, path, G_FILE_TEST_EXISTS) ? mounts_follow_links(redirects, "/", path)
                                                         : NULL;
}

void guest_add_mount(Job *job, const GPtrArray *redirects, const char *path)
{
    g_autofree char *host = mounts_redirect(redirects, path);
    mounts_set(job->mounts, path, host);
    if (!redirects)
        return;
    g_autofree char *real = mounts_follow_links(redirects, "/", path);
    each_in (const Mount, inner, redirects) {
        /* The state folder is private, so it is never mounted as a whole. */
        if (!files_is_within(inner->guest, real) || g_str_has_suffix(inner->guest, "/.farm"))
            continue;
        g_autofree char *guest = g_strconcat(path, inner->guest + strlen(real), NULL);
        mounts_set(job->mounts, guest, inner->host);
    }
}

void guest_mount(Job *job, const GPtrArray *redirects, const char *path)
{
    g_autofree char *unmounted = find_unmounted(job, path);
    if (unmounted)
        guest_add_mount(job, redirects, unmounted);
}

void guest_expose(Job *job, const GPtrArray *redirects, const char *path)
{
    if (!has_file(redirects, path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
        return;
    g_autofree char *unmounted = find_unmounted(job, path);
    if (unmounted && !guest_is_system_path(unmounted) && !guest_is_too_wide(unmounted) &&
        !is_in_image(job, unmounted))
        guest_add_mount(job, redirects, unmounted);
}

/* Mounts FOLDER or, if guest_is_too_wide() forbids that, only the libraries in it. */
static void expose_library_folder(Job *job, const GPtrArray *redirects, const char *folder)
{
    guest_expose(job, redirects, folder);
    if (mounts_find(job->mounts, folder) || guest_is_system_path(folder))
        return;
    g_autoptr(GPtrArray) libraries = file_glob_redirected(redirects, folder, "*.so*");
    each_in (const char, library, libraries) {
        g_autofree char *path = g_build_filename(folder, library, NULL);
        guest_expose(job, redirects, path);
    }
}

/* .farm holds checkouts, which move on to other commits: a build must not load from there. */
static bool may_hold_libraries(const GPtrArray *redirects, const char *folder)
{
    g_autofree char *real = real_path(redirects, folder);
    return real && !guest_is_system_path(real) && !strstr(real, "/.farm/");
}

/* Exposes FOLDERS, and adds to FILES those of NAMES that are in them. */
static void expose_search_path(Job *job, const GPtrArray *redirects, GStrv folders, GStrv names,
                               GPtrArray *files)
{
    for (; *folders; folders++) {
        g_autofree char *folder = g_canonicalize_filename(*folders, job->folder);
        if (!may_hold_libraries(redirects, folder))
            continue;
        expose_library_folder(job, redirects, folder);
        for (char **name = names; *name; name++) {
            g_autofree char *path = g_canonicalize_filename(*name, folder);
            if (has_file(redirects, path, G_FILE_TEST_IS_REGULAR) &&
                !g_ptr_array_find_with_equal_func(files, path, g_str_equal, NULL))
                g_ptr_array_add(files, g_steal_pointer(&path));
        }
    }
}

GStrv guest_library_path(const Job *job)
{
    static const char name[] = "LD_LIBRARY_PATH";
    bool passed = job->pass_env && g_strv_contains((const char *const *)job->pass_env, name);
    const char *list = g_environ_getenv(job->env, name) ?: passed ? g_getenv(name) : NULL;
    return g_strsplit(list ?: "", ":", -1);
}

/* The folders where the loader will look for PROGRAM's libraries, and for theirs. */
static void expose_libraries(Job *job, const GPtrArray *redirects, const char *program)
{
    g_auto(GStrv) named = guest_library_path(job);
    g_autoptr(GPtrArray) files = list_new(g_free);
    g_ptr_array_add(files, g_strdup(program));
    for (guint i = 0; i < MIN(files->len, LIBRARY_LIMIT); i++) {
        g_autofree char *host = mounts_redirect(redirects, files->pdata[i]);
        g_auto(Linkage) linkage = linkage_read(host, files->pdata[i]);
        expose_search_path(job, redirects, named, linkage.needed, files);
        expose_search_path(job, redirects, linkage.folders, linkage.needed, files);
    }
}

static void expose_with_neighbours(Job *job, const GPtrArray *redirects, const char *program)
{
    g_autofree char *folder = g_path_get_dirname(program);
    if (guest_is_system_path(program) ||
        (!mounts_find(job->mounts, program) && is_in_image(job, program)))
        return;
    expose_library_folder(job, redirects, folder);
    if (g_str_has_suffix(folder, "/bin")) {
        g_autofree char *libraries = g_canonicalize_filename("../lib", folder);
        guest_expose(job, redirects, libraries);
    }
    guest_expose(job, redirects, program);
}

void guest_expose_program(Job *job, const GPtrArray *redirects, const char *path)
{
    g_autofree char *real = real_path(redirects, path);
    if (!real || !has_file(redirects, real, G_FILE_TEST_IS_REGULAR) ||
        (guest_is_system_path(path) && !is_on_host_root(job)))
        return;
    expose_with_neighbours(job, redirects, real);
    if (!g_str_equal(real, path))
        expose_with_neighbours(job, redirects, path);
    expose_libraries(job, redirects, real);
}

/* An LD_LIBRARY_PATH that was set for the old program would be searched before the new program's
 * run path, and so give it the old libraries. */
static void prefer_own_libraries(Job *job, const char *program)
{
    g_autofree char *real = realpath(program, NULL);
    g_auto(Linkage) linkage = linkage_read(program, real ?: program);
    const char *old = g_environ_getenv(job->env, "LD_LIBRARY_PATH");
    g_autofree char *own = NULL;
    if (*linkage.folders)
        own = old ? g_strjoinv(":", linkage.folders) : NULL;
    else if (linkage_needs_library_beside(program))
        own = g_path_get_dirname(program);
    if (!own)
        return;
    g_autofree char *list = g_strjoin(":", own, old, NULL);
    job->env = g_environ_setenv(job->env, "LD_LIBRARY_PATH", list, TRUE);
}

const char *guest_own_program(const Job *job)
{
    return job->command[wrapped_command_program(job->command)];
}

void guest_replace_program(Job *job, const char *program)
{
    g_autofree char *folder = g_path_get_dirname(program);
    char **word = &job->command[wrapped_command_program(job->command)];
    g_free(*word);
    *word = g_strdup(program);
    if (guest_is_system_path(program) || !guest_is_too_wide(folder))
        job_add_mount(job, folder);
    prefer_own_libraries(job, program);
    guest_expose_program(job, NULL, program);
}

GStrv guest_read_interpreter(const char *path)
{
    char line[256] = "";
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || read(fd, line, sizeof line - 1) < 0 || !g_str_has_prefix(line, "#!"))
        return NULL;
    line[strcspn(line, "\n")] = '\0';

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    char *rest = NULL;
    for (char *word = strtok_r(line + 2, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}

char *guest_first_program(const Job *job)
{
    g_autofree char *program = guest_find_program(job, job->command[0]);
    g_autofree char *host = program ? guest_to_host(job, program) : NULL;
    g_auto(GStrv) interpreter = host ? guest_read_interpreter(host) : NULL;
    return g_strdup(interpreter && *interpreter ? *interpreter : job->command[0]);
}

char *guest_find_in(const Job *job, const char *const *folders, const char *name)
{
    for (; *folders; folders++) {
        g_autofree char *folder = g_canonicalize_filename(*folders, job->folder);
        g_autofree char *path = g_canonicalize_filename(name, folder);
        g_autofree char *host = guest_to_host(job, path);
        if (host)
            return g_steal_pointer(&path);
    }
    return NULL;
}
