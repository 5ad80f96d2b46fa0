#include "workers/agent/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "images/data/qemu/notes.h"
#include "workers/agent/channel.h"
#include "workers/agent/tree.h"

enum {
    /* An overlay goes on showing the files that it has seen, though the user may replace them. */
    LIFETIME = 5 * 1000 * 1000,
};

struct FileView {
    const Agent *agent;
    char *notes; /* As the agent sees it. */
    Tree tree;
    unsigned generation;
    int64_t built_at;
    int64_t baseline; /* The bytes in use before any run. */
    bool changed;
    bool spoiled;
};

static struct statfs measure(const FileView *view)
{
    struct statfs space;
    must(fstatfs(view->tree.storage, &space), "cannot measure the run's folder");
    return space;
}

static int64_t bytes_in_use(const FileView *view)
{
    struct statfs space = measure(view);
    return (int64_t)(space.f_blocks - space.f_bfree) * space.f_bsize;
}

static void mount_storage(int64_t size, unsigned long flags)
{
    char *options = formatted("size=%lld,nr_inodes=%d,mode=755", (long long)size, MOST_RUN_FILES);
    must(mount("farm", AGENT_STORAGE, "tmpfs", MS_NOSUID | MS_NODEV | flags, options),
         "cannot mount a tmpfs for the run");
    free(options);
}

/* Leaves the next run its whole disk limit, whatever is in use. */
static void set_baseline(FileView *view)
{
    view->baseline = bytes_in_use(view);
    mount_storage(view->baseline + view->agent->setup.disk, MS_REMOUNT);
}

static void build(FileView *view)
{
    const Agent *agent = view->agent;
    if (agent->setup.confined) {
        mount_storage(2 * (int64_t)COPIED_BYTES, 0);
        int storage = must(open(AGENT_STORAGE, O_PATH | O_CLOEXEC), "cannot open the tmpfs");
        view->tree = tree_mount(agent, storage);
        set_baseline(view);
    } else {
        view->tree = tree_copy(agent);
    }
    areas_snapshot(view->tree.areas);
    view->generation++;
    view->built_at = time_now();
}

FileView *view_new(const Agent *agent)
{
    FileView *view = array_grow(NULL, 0, sizeof *view);
    bool confined = agent->setup.confined;
    *view = (FileView){
        agent, .notes = formatted("%s%s", confined ? AGENT_ROOT : "", agent->text[SETUP_NOTES])};
    if (confined && agent_emulates(agent)) {
        must(mount("farm", AGENT_LASTING, "tmpfs", MS_NOSUID, "size=256m"), "cannot mount a tmpfs");
        must(mknod(AGENT_BOARD, S_IFREG | 0600, 0), "cannot make a file to share");
        must(mknod(AGENT_BLOCK_REPORT, S_IFREG | 0600, 0), "cannot make a file to share");
    }
    build(view);
    return view;
}

int view_root(const FileView *view)
{
    return view->tree.root;
}

unsigned view_generation(const FileView *view)
{
    return view->generation;
}

bool view_overlaid(const FileView *view)
{
    return view->tree.overlaid;
}

int64_t view_written(const FileView *view)
{
    return view->tree.confined ? bytes_in_use(view) - view->baseline
                               : areas_written(view->tree.areas);
}

/* The storage's size is rounded up to pages, so one that is full has reached the limit. */
KillReason view_limit_reached(const FileView *view)
{
    if (view->tree.confined && measure(view).f_ffree == 0)
        return KILL_FILES;
    return view_written(view) >= view->agent->setup.disk ? KILL_DISK : KILL_NONE;
}

static void send_written(const char *guest)
{
    channel_send(MESSAGE_WRITTEN, guest, strlen(guest));
}

bool view_report(FileView *view)
{
    view->changed = areas_changed(view->tree.areas, send_written);
    return view->changed;
}

bool view_list(FileView *view, void (*visit)(const char *guest, bool is_new, void *data),
               void *data)
{
    return areas_list(view->tree.areas, visit, data);
}

int view_open(const FileView *view, const char *guest, int flags)
{
    return tree_open(&view->tree, guest, flags);
}

bool view_is_note(const FileView *view, const char *guest, const char *name)
{
    char path[PATH_MAX];
    return note_path(path, view->agent->text[SETUP_NOTES], name, NOTE_NO_PID) &&
           strcmp(path, guest) == 0;
}

void view_spoil(FileView *view)
{
    view->spoiled = true;
}

void view_tidy(FileView *view, bool keep)
{
    /* Removing new files is far quicker than rebuilding the view. But a removed file that the farm
     * still has open would count against the next run's disk limit, so then the view is rebuilt,
     * or if it is to be kept, made larger. */
    bool sound =
        !view->spoiled && (keep || time_now() - view->built_at <= LIFETIME) &&
        (!view->changed || (tree_remove_new(&view->tree) && (keep || view_written(view) == 0)));
    view->changed = view->spoiled = false;
    if (sound && view->tree.confined && view_written(view) != 0)
        set_baseline(view);
    if (sound)
        return;

    tree_close(&view->tree);
    if (view->tree.confined) {
        must(umount2(AGENT_STORAGE, MNT_DETACH), "cannot unmount the run's folder");
    } else {
        chmod(view->agent->text[SETUP_VIEW], 0700);
        areas_empty_folder(AT_FDCWD, view->agent->text[SETUP_VIEW]);
    }
    build(view);
}

bool view_has_note(const FileView *view, const char *name, int pid)
{
    return note_exists(view->notes, name, pid);
}
