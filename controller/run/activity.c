#include "controller/run/activity.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/lock.h"

STRUCT_TYPE(ActivityNote, activity_note, FIELD(ActivityNote, command), FIELD(ActivityNote, pid),
            FIELD(ActivityNote, started), FIELD(ActivityNote, progress),
            STRUCT_FIELD(ActivityNote, counts, RunCounts, run_counts_type, .flat = true));

struct Activity {
    char *folder;
    Fd lock;
    Micros started;
    _Atomic Micros reported;
};

/* Locks FOLDER itself; -1 if a living command has it. */
static Fd claim(const char *folder)
{
    Fd fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0)
        files_close(&fd);
    return fd;
}

/* Held while a folder is made or removed, since a new folder is unlocked for a moment. */
static Fd take_turn(const char *live, GError **error)
{
    g_autofree char *path = g_strconcat(live, ".lock", NULL);
    return lock_take(path, NULL, error);
}

int64_t activity_clear_abandoned(const char *state, bool dry_run)
{
    g_autofree char *live = g_build_filename(state, "live", NULL);
    g_auto(GStrv) names = files_list(live, NULL);
    g_auto(Fd) turn = names ? take_turn(live, NULL) : -1;
    int64_t bytes = 0;

    for (char **name = names; turn >= 0 && *name; name++) {
        g_autofree char *folder = g_build_filename(live, *name, NULL);
        g_auto(Fd) abandoned = claim(folder);
        bytes += abandoned < 0 ? 0 : files_disk_use(folder);
        if (abandoned >= 0 && !dry_run)
            files_remove(folder, NULL);
    }
    return bytes;
}

Activity *activity_start(const char *state, GError **error)
{
    activity_clear_abandoned(state, false);
    g_autofree char *live = g_build_filename(state, "live", NULL);
    g_auto(Fd) turn = take_turn(live, error);
    if (turn < 0 || !files_make_folder(live, error))
        return NULL;

    g_autofree char *folder = g_build_filename(live, "XXXXXX", NULL);
    Fd lock = g_mkdtemp(folder) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (lock < 0) {
        error_errno(error, "cannot make a folder in %s", live);
        return NULL;
    }
    TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));

    Activity *activity = g_new(Activity, 1);
    *activity = (Activity){g_steal_pointer(&folder), lock, clock_wall(), -SECOND};
    activity_report(activity, "starting", NULL);
    activity->reported = -SECOND;
    return activity;
}

void activity_end(Activity *activity)
{
    files_remove(activity->folder, NULL);
    files_close(&activity->lock);
    g_free(activity->folder);
    g_free(activity);
}

const char *activity_folder(const Activity *activity)
{
    return activity->folder;
}

bool activity_is_alive(const char *state, const char *name)
{
    g_autofree char *folder = g_build_filename(state, "live", name, NULL);
    g_auto(Fd) abandoned = claim(folder);
    return abandoned < 0 && g_file_test(folder, G_FILE_TEST_IS_DIR);
}

void activity_report(Activity *activity, const char *progress, const RunCounts *counts)
{
    Micros now = clock_now();
    Micros last = activity->reported;
    if (now - last < SECOND || !atomic_compare_exchange_strong(&activity->reported, &last, now))
        return;

    ActivityNote fields = {(char *)g_get_prgname(), getpid(), activity->started, (char *)progress,
                           (RunCounts *)counts};
    g_autoptr(json_t) note = struct_to_json(&activity_note_type, &fields);
    g_autofree char *path = g_build_filename(activity->folder, "note.json", NULL);
    g_autofree char *fresh = g_strconcat(path, ".new", NULL);
    if (json_dump_file(note, fresh, JSON_COMPACT) == 0)
        rename(fresh, path);
}

GPtrArray *activity_list(const char *state)
{
    g_autofree char *live = g_build_filename(state, "live", NULL);
    g_auto(GStrv) names = files_list(live, NULL);
    GPtrArray *list = struct_list_new(&activity_note_type);

    for (char **name = names; name && *name; name++) {
        g_autofree char *folder = g_build_filename(live, *name, NULL);
        g_autofree char *path = g_build_filename(folder, "note.json", NULL);
        g_auto(Fd) abandoned = claim(folder);
        g_autoptr(json_t) json = abandoned < 0 ? json_load_file(path, 0, NULL) : NULL;
        ActivityNote *note = struct_from_json(&activity_note_type, json, NULL);
        if (note)
            g_ptr_array_add(list, note);
    }
    return list;
}
