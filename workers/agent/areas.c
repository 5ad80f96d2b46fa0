#include "workers/agent/areas.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "workers/agent/channel.h"

enum {
    DEEPEST = 200
};

typedef struct {
    int folder;
    char *guest;
} Area;

struct Areas {
    Area *all;
    size_t count;
    uint64_t *stamps; /* Sorted: one for each entry in the snapshot. */
    size_t stamp_count;
};

typedef struct {
    Areas *areas;
    bool snapshot;
    void (*report)(const char *guest);
    void (*take_away)(const char *guest, bool folder, void *data);
    void *data;
    size_t known;
    size_t unknown;
    int64_t bytes;
    char path[PATH_MAX];
} Walk;

Areas *areas_new(void)
{
    return memset(with_room(NULL, 0, sizeof(Areas)), 0, sizeof(Areas));
}

void areas_free(Areas *areas)
{
    for (size_t i = 0; i < areas->count; i++) {
        close(areas->all[i].folder);
        free(areas->all[i].guest);
    }
    free(areas->all);
    free(areas->stamps);
    free(areas);
}

void areas_add(Areas *areas, int folder, const char *guest)
{
    areas->all = with_room(areas->all, areas->count, sizeof(Area));
    areas->all[areas->count++] = (Area){folder, formatted("%s", guest)};
}

static int compare_stamps(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* A folder's times are left out: a file that came and went has left nothing to undo. */
static uint64_t stamp_of(const char *path, const struct stat *status)
{
    uint64_t stamp = random_mix(status->st_ino) ^ status->st_mode;
    for (; *path; path++)
        stamp = stamp * 131 + (unsigned char)*path;
    if (S_ISDIR(status->st_mode))
        return stamp;
    stamp = random_mix(stamp) ^ (uint64_t)status->st_size;
    stamp = random_mix(stamp) ^ (uint64_t)status->st_mtim.tv_sec;
    return random_mix(stamp) ^ (uint64_t)status->st_mtim.tv_nsec;
}

/* True if it is new or changed. */
static bool visit(Walk *walk, const struct stat *status)
{
    Areas *areas = walk->areas;
    uint64_t stamp = stamp_of(walk->path, status);
    if (walk->snapshot) {
        areas->stamps = with_room(areas->stamps, areas->stamp_count, sizeof stamp);
        areas->stamps[areas->stamp_count++] = stamp;
    } else if (bsearch(&stamp, areas->stamps, areas->stamp_count, sizeof stamp, compare_stamps)) {
        walk->known++;
    } else {
        walk->unknown++;
        walk->bytes += (int64_t)status->st_blocks * 512;
        if (walk->report && S_ISREG(status->st_mode))
            walk->report(walk->path);
        return true;
    }
    return false;
}

DIR *areas_open_folder(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? NULL : fdopendir(fd);
}

const char *areas_next_name(DIR *folder)
{
    for (struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    return NULL;
}

static void walk_entry(Walk *walk, int parent, const char *name, int depth)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return;
    bool changed = visit(walk, &status);
    DIR *folder =
        S_ISDIR(status.st_mode) && depth < DEEPEST ? areas_open_folder(parent, name) : NULL;
    if (folder) {
        size_t end = strlen(walk->path);
        for (const char *child; (child = areas_next_name(folder));) {
            snprintf(walk->path + end, sizeof walk->path - end, "/%s", child);
            walk_entry(walk, dirfd(folder), child, depth + 1);
        }
        walk->path[end] = '\0';
        closedir(folder);
    }
    if (changed && depth > 0 && walk->take_away)
        walk->take_away(walk->path, S_ISDIR(status.st_mode), walk->data);
}

static void walk_all(Walk *walk)
{
    for (size_t i = 0; i < walk->areas->count; i++) {
        snprintf(walk->path, sizeof walk->path, "%s", walk->areas->all[i].guest);
        walk_entry(walk, walk->areas->all[i].folder, ".", 0);
    }
}

void areas_snapshot(Areas *areas)
{
    walk_all(&(Walk){.areas = areas, .snapshot = true});
    qsort(areas->stamps, areas->stamp_count, sizeof *areas->stamps, compare_stamps);
}

bool areas_changed(Areas *areas, void (*report)(const char *guest))
{
    Walk walk = {.areas = areas, .report = report};
    walk_all(&walk);
    return walk.unknown > 0 || walk.known != areas->stamp_count;
}

void areas_undo(Areas *areas, void (*take_away)(const char *guest, bool folder, void *data),
                void *data)
{
    walk_all(&(Walk){.areas = areas, .take_away = take_away, .data = data});
}

int64_t areas_written(Areas *areas)
{
    Walk walk = {.areas = areas};
    walk_all(&walk);
    return walk.bytes;
}

void areas_empty_folder(int parent, const char *name)
{
    DIR *folder = areas_open_folder(parent, name);
    if (!folder)
        return;
    for (const char *child; (child = areas_next_name(folder));) {
        if (unlinkat(dirfd(folder), child, 0) == 0)
            continue;
        fchmodat(dirfd(folder), child, 0700, AT_SYMLINK_NOFOLLOW);
        areas_empty_folder(dirfd(folder), child);
        unlinkat(dirfd(folder), child, AT_REMOVEDIR);
    }
    closedir(folder);
}
