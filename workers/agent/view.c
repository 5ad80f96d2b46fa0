/* Confined, the root is a folder on a size-limited tmpfs that holds a read-only bind of each entry
 * of the image. The image is never written to: where a mount point is missing, its parent is split
 * in the same way. A writable layer is an overlay. The kernel refuses one over a folder that has
 * mounts beneath it, so such a folder is split too, with its small files copied.
 *
 * Unconfined, there are no mounts: layers are copied, and links stand in for binds. */
#include "workers/agent/view.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "images/data/qemu/notes.h"
#include "workers/agent/areas.h"
#include "workers/agent/channel.h"
#include "workers/launcher/settings.h"

enum {
    MOST_FILES = 250000,
    /* An overlay goes on showing the files that it has seen, though the user may replace them. */
    LIFETIME = 5 * 1000 * 1000,
    /* Past these, what would be copied is shown read-only. */
    LARGEST_COPY = 16 << 20,
    COPIED_BYTES = 64 << 20,
    COPIED_ENTRIES = 2000,
};

struct View {
    const Agent *agent;
    bool confined;
    unsigned generation;
    int64_t built_at;
    int storage; /* Holds the areas. */
    int root;
    char *notes; /* As the agent sees it. */
    Areas *areas;
    int area_count;
    int64_t bytes_left; /* To copy. */
    int entries_left;
    int64_t baseline; /* The bytes in use before any run. */
    bool overlaid;
    bool changed;
};

/* A path that names an open descriptor, for calls that take only paths. */
typedef struct {
    char text[32];
} FdPath;

static FdPath fd_path(int fd)
{
    FdPath path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

/* Follows links as a run would. */
static int resolve(const View *view, const char *guest)
{
    if (!view->confined)
        return openat(view->root, guest[0] && guest[1] ? guest + 1 : ".", O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    long fd = -1;
    do /* EAGAIN: a mount or rename, anywhere on the host, came between two steps. */
        fd = syscall(SYS_openat2, view->root, *guest ? guest : "/", &how, sizeof how);
    while (fd < 0 && errno == EAGAIN);
    return (int)fd;
}

static int resolve_existing(const View *view, const char *guest)
{
    return must(resolve(view, guest), "cannot find %s in the sandbox", guest);
}

static void bind(const View *view, int source, const char *guest, bool read_only)
{
    const unsigned whole = AT_EMPTY_PATH | AT_RECURSIVE;
    struct mount_attr attributes = {.attr_set = MOUNT_ATTR_RDONLY};
    int target = resolve_existing(view, guest);
    int tree = must(open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | whole),
                    "cannot bind %s", guest);
    if (read_only)
        must(mount_setattr(tree, "", whole, &attributes, sizeof attributes),
             "cannot make %s read-only", guest);
    must(move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
         "cannot mount %s", guest);
    close(tree);
    close(target);
}

static bool mount_new(const View *view, const char *type, const char *guest, unsigned long flags,
                      const char *options)
{
    int target = resolve_existing(view, guest);
    bool done = mount(type, fd_path(target).text, type, MS_NOSUID | flags, options) == 0;
    close(target);
    return done;
}

static int new_folder(View *view)
{
    char name[16];
    snprintf(name, sizeof name, "%d", view->area_count++);
    must(mkdirat(view->storage, name, 0755), "cannot make a folder for the run");
    return must(openat(view->storage, name, O_PATH | O_CLOEXEC), "cannot open the run's folder");
}

static void cover(View *view, const char *guest)
{
    int area = new_folder(view);
    bind(view, area, guest, false);
    areas_add(view->areas, area, guest);
}

static bool overlay(View *view, int source, const char *guest)
{
    int upper = new_folder(view);
    int work = new_folder(view);
    char *options = formatted("lowerdir=%s,upperdir=%s,workdir=%s,userxattr", fd_path(source).text,
                              fd_path(upper).text, fd_path(work).text);
    bool done = mount_new(view, "overlay", guest, MS_NOATIME, options);
    free(options);
    close(work);
    if (done)
        areas_add(view->areas, upper, guest);
    else
        close(upper);
    view->overlaid &= done;
    return done;
}

static bool make_entry(int parent, const char *name, bool folder)
{
    return (folder ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0644, 0)) == 0;
}

/* Closes FROM. */
static void copy_content(int from, int to, const char *name)
{
    while (must(sendfile(to, from, NULL, LARGEST_COPY), "cannot copy %s", name) > 0)
        continue;
    close(from);
}

static bool copy_file(View *view, int source, const struct stat *status, int parent,
                      const char *name)
{
    if (status->st_size > LARGEST_COPY || status->st_size > view->bytes_left)
        return false;
    int from = open(fd_path(source).text, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return false;
    int to = must(openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status->st_mode),
                  "cannot copy %s", name);
    copy_content(from, to, name);
    futimens(to, (struct timespec[]){status->st_atim, status->st_mtim});
    view->bytes_left -= status->st_size;
    close(to);
    return true;
}

static void copy_link(int from, const char *from_name, int parent, const char *name)
{
    char target[PATH_MAX] = "";
    if (readlinkat(from, from_name, target, sizeof target - 1) > 0)
        must(symlinkat(target, parent, name), "cannot link %s", name);
}

static void fill(View *view, int source, const char *guest, bool writable);

/* GUEST is a folder of our own. */
static void fill_writable(View *view, int source, const char *guest)
{
    if (!view->confined || !overlay(view, source, guest))
        fill(view, source, guest, true);
}

/* Shows SOURCE as NAME in PARENT, a folder of our own. Sockets and devices are left out. */
static void show_entry(View *view, int source, int parent, const char *name, const char *guest,
                       bool writable)
{
    struct stat status;
    struct stat there;
    must(fstat(source, &status), "cannot read %s", guest);
    bool folder = S_ISDIR(status.st_mode);
    if (fstatat(parent, name, &there, AT_SYMLINK_NOFOLLOW) == 0) {
        if (writable && folder && S_ISDIR(there.st_mode))
            fill_writable(view, source, guest);
        return;
    }
    writable = writable && view->entries_left-- > 0;

    if (S_ISLNK(status.st_mode)) {
        copy_link(source, "", parent, name);
    } else if (folder && writable) {
        must(mkdirat(parent, name, 0755), "cannot make %s", guest);
        fill_writable(view, source, guest);
    } else if (!folder && (!S_ISREG(status.st_mode) ||
                           (writable && copy_file(view, source, &status, parent, name)))) {
        return;
    } else if (!view->confined) {
        copy_link(AT_FDCWD, fd_path(source).text, parent, name);
    } else if (make_entry(parent, name, folder)) {
        bind(view, source, guest, true);
    }
}

/* Shows each entry of SOURCE in GUEST, a folder of our own. */
static void fill(View *view, int source, const char *guest, bool writable)
{
    DIR *entries = areas_open_folder(source, ".");
    if (!entries)
        return;
    int parent = resolve_existing(view, guest);
    for (const char *name; (name = areas_next_name(entries));) {
        int entry =
            strcmp(name, ".farm") ? openat(source, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
        if (entry < 0)
            continue;
        char *path = formatted("%s/%s", guest, name);
        show_entry(view, entry, parent, name, path, writable);
        free(path);
        close(entry);
    }
    close(parent);
    closedir(entries);
}

static void split(View *view, int source, const char *guest, bool writable)
{
    cover(view, guest);
    fill(view, source, guest, writable);
}

static void show_writable(View *view, int source, const char *guest)
{
    if (!overlay(view, source, guest))
        split(view, source, guest, true);
}

/* Makes GUEST exist, with its parents. */
static void make_place(View *view, const char *guest, bool folder)
{
    int found = resolve(view, guest);
    if (found >= 0) {
        close(found);
        return;
    }
    const char *name = strrchr(guest, '/') + 1;
    char *above = formatted("%.*s", (int)(name - 1 - guest), guest);
    make_place(view, above, true);

    int parent = resolve_existing(view, above);
    if (!make_entry(parent, name, folder)) {
        if (view->confined && (errno != EEXIST || unlinkat(parent, name, 0) < 0))
            split(view, parent, above, false);
        close(parent);
        parent = resolve_existing(view, above);
        unlinkat(parent, name, 0); /* A link that leads nowhere. */
        if (!make_entry(parent, name, folder))
            channel_fail("cannot make %s in the sandbox", guest);
    }
    close(parent);
    free(above);
}

static int open_host(const char *path, bool *folder)
{
    struct stat status;
    int fd = must(open(path, O_PATH | O_CLOEXEC), "cannot open %s", path);
    *folder = fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
    return fd;
}

static void show_host(View *view, const char *host, const char *guest, LayerKind kind)
{
    bool folder = false;
    int source = open_host(host, &folder);
    make_place(view, guest, folder);
    if (kind == LAYER_WRITABLE && folder)
        show_writable(view, source, guest);
    else
        bind(view, source, guest, kind != LAYER_SHARED);
    close(source);
}

/* Each is copied only once, to a tmpfs that outlasts the view. */
static void show_marked(View *view, const Layer *layer)
{
    struct stat status;
    must(stat(layer->host, &status), "cannot open %s", layer->host);
    char *path = formatted(AGENT_LASTING "/%lx-%lx", (unsigned long)status.st_dev,
                           (unsigned long)status.st_ino);
    int copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755);
    if (copy >= 0) {
        copy_content(must(open(layer->host, O_RDONLY | O_CLOEXEC), "cannot read %s", layer->host),
                     copy, layer->host);
        must(pwrite(copy, "\1", 1, LAUNCH_MARK_OFFSET), "cannot copy %s", layer->host);
        close(copy);
    }
    show_host(view, path, layer->guest, LAYER_READ_ONLY);
    free(path);
}

static void add_layer(View *view, const Layer *layer)
{
    if (layer->kind == LAYER_MARKED) {
        show_marked(view, layer);
        return;
    }
    if (*layer->host) {
        show_host(view, layer->host, layer->guest, layer->kind);
        return;
    }
    int there = resolve(view, layer->guest);
    if (there < 0 && layer->kind == LAYER_HIDDEN)
        return;
    make_place(view, layer->guest, true);
    if (there >= 0 && layer->kind == LAYER_WRITABLE)
        show_writable(view, there, layer->guest);
    else
        cover(view, layer->guest);
    if (there >= 0)
        close(there);
}

static void add_proc(View *view)
{
    /* Root owns these even without capabilities, and they are the whole host's. */
    static const char *const guarded[] = {
        "/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs", "/proc/acpi"};
    if (!mount_new(view, "proc", "/proc", 0, NULL))
        channel_fail("cannot mount /proc");
    for (size_t i = 0; i < COUNT(guarded); i++) {
        int part = resolve(view, guarded[i]);
        if (part >= 0) {
            bind(view, part, guarded[i], true);
            close(part);
        }
    }
}

static void add_devices(View *view)
{
    static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                          "/dev/random", "/dev/urandom", "/dev/tty"};
    static const char *const links[][2] = {
        {"dev/fd", "/proc/self/fd"},       {"dev/stdin", "/proc/self/fd/0"},
        {"dev/stdout", "/proc/self/fd/1"}, {"dev/stderr", "/proc/self/fd/2"},
        {"dev/ptmx", "pts/ptmx"},
    };
    for (size_t i = 0; i < COUNT(devices); i++)
        if (access(devices[i], F_OK) == 0)
            show_host(view, devices[i], devices[i], LAYER_READ_ONLY);
    for (size_t i = 0; i < COUNT(links); i++)
        must(symlinkat(links[i][1], view->root, links[i][0]), "cannot link /%s", links[i][0]);
    mount_new(view, "devpts", "/dev/pts", 0, "ptmxmode=0666");
    /* As an area, so that a queue that is left behind is noticed. */
    if (mount_new(view, "mqueue", "/dev/mqueue", 0, NULL)) {
        int queues = resolve_existing(view, "/dev/mqueue");
        areas_empty_folder(queues, ".");
        areas_add(view->areas, queues, "/dev/mqueue");
    }
}

static int64_t bytes_in_use(const View *view)
{
    struct statfs space;
    must(fstatfs(view->storage, &space), "cannot measure the run's folder");
    if (space.f_bfree == 0 || space.f_ffree == 0)
        return view->baseline + view->agent->setup.disk;
    return (int64_t)(space.f_blocks - space.f_bfree) * space.f_bsize;
}

static void mount_storage(View *view, int64_t size, unsigned long flags)
{
    char *options = formatted("size=%lld,nr_inodes=%d,mode=755", (long long)size, MOST_FILES);
    must(mount("farm", AGENT_STORAGE, "tmpfs", MS_NOSUID | MS_NODEV | flags, options),
         "cannot mount a tmpfs for the run");
    free(options);
    if (view->storage < 0)
        view->storage = must(open(AGENT_STORAGE, O_PATH | O_CLOEXEC), "cannot open the tmpfs");
}

static void build_confined(View *view)
{
    static const char *const own[] = {"proc",       "sys",     "dev", "dev/pts",
                                      "dev/mqueue", "dev/shm", "tmp"};
    const Agent *agent = view->agent;
    mount_storage(view, agent->setup.disk + COPIED_BYTES + (16 << 20), 0);
    int area = new_folder(view);
    areas_add(view->areas, area, "");
    must(mkdir(AGENT_ROOT, 0755), "cannot make the sandbox's root");
    must(mount(fd_path(area).text, AGENT_ROOT, NULL, MS_BIND, NULL), "cannot bind the root");
    view->root = must(open(AGENT_ROOT, O_PATH | O_CLOEXEC), "cannot open the sandbox's root");

    for (size_t i = 0; i < COUNT(own); i++)
        must(mkdirat(view->root, own[i], 0755), "cannot make /%s", own[i]);
    fchmodat(view->root, "tmp", 01777, 0);
    fchmodat(view->root, "dev/shm", 01777, 0);
    bool folder = false;
    int image = open_host(agent->text[SETUP_IMAGE], &folder);
    fill(view, image, "", false);
    close(image);
    add_proc(view);
    add_devices(view);
    show_host(view, "/sys", "/sys", LAYER_READ_ONLY);
    for (size_t i = 0; i < agent->layer_count; i++)
        add_layer(view, &agent->layers[i]);
    make_place(view, agent->text[SETUP_FOLDER], true);

    view->baseline = bytes_in_use(view);
    mount_storage(view, view->baseline + agent->setup.disk, MS_REMOUNT);
}

static void copy_layer(View *view, const Layer *layer)
{
    bool folder = false;
    int source = open_host(layer->host, &folder);
    if (folder)
        fill(view, source, layer->guest, true);
    else
        show_entry(view, source, view->root, layer->guest + 1, layer->guest, true);
    close(source);
}

/* Every folder on the way to a layer comes first, so that none is a link out to the host. */
static void build_unconfined(View *view)
{
    const Agent *agent = view->agent;
    const char *path = agent->text[SETUP_VIEW];
    view->root = must(open(path, O_PATH | O_CLOEXEC), "cannot open %s", path);
    areas_add(view->areas, must(fcntl(view->root, F_DUPFD_CLOEXEC, 0), "cannot open %s", path),
              path);
    for (size_t i = 0; i < agent->layer_count; i++)
        if (agent->layers[i].kind == LAYER_EMPTY)
            make_place(view, agent->layers[i].guest, true);
    for (size_t i = 0; i < agent->layer_count; i++)
        if (agent->layers[i].kind == LAYER_WRITABLE)
            copy_layer(view, &agent->layers[i]);
}

static void build(View *view)
{
    *view = (View){view->agent,
                   view->confined,
                   view->generation + 1,
                   .storage = -1,
                   .notes = view->notes,
                   .areas = areas_new(),
                   .bytes_left = COPIED_BYTES,
                   .overlaid = true,
                   .entries_left = COPIED_ENTRIES};
    if (view->confined)
        build_confined(view);
    else
        build_unconfined(view);
    areas_snapshot(view->areas);
    view->built_at = time_now();
}

View *view_new(const Agent *agent)
{
    View *view = with_room(NULL, 0, sizeof *view);
    bool confined = agent->setup.confined;
    *view =
        (View){agent, confined,
               .notes = formatted("%s%s", confined ? AGENT_ROOT : "", agent->text[SETUP_NOTES])};
    if (confined && agent_emulates(agent)) {
        must(mount("farm", AGENT_LASTING, "tmpfs", MS_NOSUID, "size=256m"), "cannot mount a tmpfs");
        must(mknod(AGENT_SHARED, S_IFREG | 0600, 0), "cannot make a file to share");
    }
    build(view);
    return view;
}

int view_root(const View *view)
{
    return view->root;
}

unsigned view_generation(const View *view)
{
    return view->generation;
}

bool view_overlaid(const View *view)
{
    return view->overlaid;
}

int64_t view_written(const View *view)
{
    return view->confined ? bytes_in_use(view) - view->baseline : areas_written(view->areas);
}

static void send_written(const char *guest)
{
    channel_send(MESSAGE_WRITTEN, guest, strlen(guest));
}

bool view_report(View *view)
{
    view->changed = areas_changed(view->areas, send_written);
    return view->changed;
}

void view_tidy(View *view)
{
    bool stale = time_now() - view->built_at > LIFETIME;
    if (!view->changed && !stale)
        return;
    /* Often a note is all that there is. */
    view->changed = false;
    areas_empty_folder(AT_FDCWD, view->notes);
    if (!stale && !areas_changed(view->areas, NULL))
        return;

    areas_free(view->areas);
    if (view->confined) {
        close(view->storage);
        must(umount2(AGENT_STORAGE, MNT_DETACH), "cannot unmount the run's folder");
    } else {
        chmod(view->agent->text[SETUP_VIEW], 0700);
        areas_empty_folder(view->root, ".");
    }
    close(view->root);
    build(view);
}

bool view_has_note(const View *view, const char *name, int pid)
{
    return note_exists(view->notes, name, pid);
}
