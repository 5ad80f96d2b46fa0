#include "jobs/mounts.h"

#include "base/files.h"
#include "base/list.h"

enum {
    LINK_LIMIT = 40
};

static void mount_free(Mount *mount)
{
    g_free(mount->guest);
    g_free(mount->host);
    g_free(mount);
}

GPtrArray *mounts_new(void)
{
    return list_new(mount_free);
}

void mounts_set(GPtrArray *mounts, const char *guest, const char *host)
{
    each_in (Mount, mount, mounts) {
        if (g_str_equal(mount->guest, guest)) {
            g_free(mount->host);
            mount->host = g_strdup(host);
            return;
        }
    }
    Mount added = {.guest = g_strdup(guest), .host = g_strdup(host)};
    g_ptr_array_add(mounts, g_memdup2(&added, sizeof added));
}

const Mount *mounts_find(const GPtrArray *mounts, const char *path)
{
    const Mount *best = NULL;
    each_in (const Mount, mount, mounts)
        if (files_is_within(path, mount->guest) &&
            (!best || strlen(mount->guest) > strlen(best->guest)))
            best = mount;
    return best;
}

static bool leads_to_mount(const GPtrArray *mounts, const char *path)
{
    each_in (const Mount, mount, mounts)
        if (files_is_within(mount->guest, path))
            return true;
    return false;
}

char *mounts_locate(const GPtrArray *mounts, const char *root, const char *path)
{
    const Mount *mount = mounts_find(mounts, path);
    if (mount)
        return g_strconcat(mount->host, path + strlen(mount->guest), NULL);
    return root ? g_build_filename(root, path, NULL) : NULL;
}

char *mounts_follow_links(const GPtrArray *mounts, const char *root, const char *path)
{
    g_autofree char *rest = g_strdup(path);
    char *done = g_strdup("/");
    int links = 0;

    for (const char *at = rest; *(at += strspn(at, "/"));) {
        g_autofree char *name = g_strndup(at, strcspn(at, "/"));
        char *next = g_canonicalize_filename(name, done);
        g_autofree char *host =
            leads_to_mount(mounts, next) ? NULL : mounts_locate(mounts, root, next);
        g_autofree char *target = host && links < LINK_LIMIT ? g_file_read_link(host, NULL) : NULL;
        at += strlen(name);
        if (target) {
            g_autofree char *followed = g_steal_pointer(&rest);
            at = rest = g_strconcat(target, at, NULL);
            g_free(next);
            next = g_strdup(*target == '/' ? "/" : done);
            links++;
        }
        g_free(done);
        done = next;
    }
    return done;
}

char *mounts_redirect(const GPtrArray *redirects, const char *path)
{
    if (!redirects)
        return g_strdup(path);
    g_autofree char *real = mounts_follow_links(redirects, "/", path);
    return mounts_find(redirects, real) || mounts_find(redirects, path)
               ? mounts_locate(redirects, "/", real)
               : g_strdup(path);
}
