/* Confined, the root is a folder on a size-limited tmpfs that holds a read-only bind of each entry
 * of the image. The image is never written to. Where a mount point is missing, its parent is
 * split: replaced by a folder of our own, with a bind of each entry. A writable layer is an
 * overlay. The kernel refuses one over a folder that has mounts beneath it, so such a folder is
 * split too, with its small files copied.
 *
 * Unconfined, there are no mounts: layers are copied, and links stand in for binds. */
#include "workers/agent/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "workers/agent/channel.h"
#include "workers/launcher/settings.h"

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

int tree_open(const Tree *tree, const char *guest, int flags)
{
    if (!tree->confined)
        return openat(tree->root, guest[0] && guest[1] ? guest + 1 : ".", flags | O_CLOEXEC);
    struct open_how how = {.flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    long fd = -1;
    do /* EAGAIN: a mount or rename, anywhere on the host, came between two steps. */
        fd = syscall(SYS_openat2, tree->root, *guest ? guest : "/", &how, sizeof how);
    while (fd < 0 && errno == EAGAIN);
    return (int)fd;
}

static int resolve(const Tree *tree, const char *guest)
{
    return tree_open(tree, guest, O_PATH);
}

static int resolve_existing(const Tree *tree, const char *guest)
{
    return must(resolve(tree, guest), "cannot find %s in the sandbox", guest);
}

static void bind_mount(const Tree *tree, int source, const char *guest, bool read_only)
{
    const unsigned whole = AT_EMPTY_PATH | AT_RECURSIVE;
    struct mount_attr attributes = {.attr_set = MOUNT_ATTR_RDONLY};
    int target = resolve_existing(tree, guest);
    int mounts = must(open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | whole),
                      "cannot bind %s", guest);
    if (read_only)
        must(mount_setattr(mounts, "", whole, &attributes, sizeof attributes),
             "cannot make %s read-only", guest);
    must(move_mount(mounts, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
         "cannot mount %s", guest);
    close(mounts);
    close(target);
}

static bool mount_new(const Tree *tree, const char *type, const char *guest, unsigned long flags,
                      const char *options)
{
    int target = resolve_existing(tree, guest);
    bool done = mount(type, fd_path(target).text, type, MS_NOSUID | flags, options) == 0;
    close(target);
    return done;
}

static int new_folder(Tree *tree)
{
    char name[16];
    snprintf(name, sizeof name, "%d", tree->area_count++);
    must(mkdirat(tree->storage, name, 0755), "cannot make a folder for the run");
    return must(openat(tree->storage, name, O_PATH | O_CLOEXEC), "cannot open the run's folder");
}

static void cover(Tree *tree, const char *guest)
{
    int area = new_folder(tree);
    bind_mount(tree, area, guest, false);
    areas_add(tree->areas, area, guest);
}

static bool overlay(Tree *tree, int source, const char *guest)
{
    if (tree->copying)
        return false;
    int upper = new_folder(tree);
    int work = new_folder(tree);
    char *options = formatted("lowerdir=%s,upperdir=%s,workdir=%s,userxattr", fd_path(source).text,
                              fd_path(upper).text, fd_path(work).text);
    bool done = mount_new(tree, "overlay", guest, MS_NOATIME, options);
    free(options);
    close(work);
    if (done)
        areas_add(tree->areas, upper, guest);
    else
        close(upper);
    tree->overlaid &= done;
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

static bool copy_file(Tree *tree, int source, const struct stat *status, int parent,
                      const char *name)
{
    if (status->st_size > LARGEST_COPY || status->st_size > tree->bytes_left)
        return false;
    int from = open(fd_path(source).text, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return false;
    int to = must(openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status->st_mode),
                  "cannot copy %s", name);
    copy_content(from, to, name);
    futimens(to, (struct timespec[]){status->st_atim, status->st_mtim});
    tree->bytes_left -= status->st_size;
    close(to);
    return true;
}

static void copy_link(int from, const char *from_name, int parent, const char *name)
{
    char target[PATH_MAX] = "";
    if (readlinkat(from, from_name, target, sizeof target - 1) > 0)
        must(symlinkat(target, parent, name), "cannot link %s", name);
}

static void fill(Tree *tree, int source, const char *guest, bool writable);

/* GUEST is a folder of our own. */
static void fill_writable(Tree *tree, int source, const char *guest)
{
    if (!tree->confined || !overlay(tree, source, guest))
        fill(tree, source, guest, true);
}

/* Shows SOURCE as NAME in PARENT, a folder of our own. Sockets and devices are left out. */
static void show_entry(Tree *tree, int source, int parent, const char *name, const char *guest,
                       bool writable)
{
    struct stat status;
    struct stat there;
    must(fstat(source, &status), "cannot read %s", guest);
    bool folder = S_ISDIR(status.st_mode);
    if (fstatat(parent, name, &there, AT_SYMLINK_NOFOLLOW) == 0) {
        if (writable && folder && S_ISDIR(there.st_mode))
            fill_writable(tree, source, guest);
        return;
    }
    writable = writable && tree->entries_left-- > 0;

    if (S_ISLNK(status.st_mode)) {
        copy_link(source, "", parent, name);
    } else if (folder && writable) {
        must(mkdirat(parent, name, 0755), "cannot make %s", guest);
        fill_writable(tree, source, guest);
    } else if (!folder && (!S_ISREG(status.st_mode) ||
                           (writable && copy_file(tree, source, &status, parent, name)))) {
        return;
    } else if (!tree->confined) {
        copy_link(AT_FDCWD, fd_path(source).text, parent, name);
    } else if (make_entry(parent, name, folder)) {
        bind_mount(tree, source, guest, true);
    }
}

/* Shows each entry of SOURCE in GUEST, a folder of our own. */
static void fill(Tree *tree, int source, const char *guest, bool writable)
{
    DIR *entries = areas_open_folder(source, ".");
    if (!entries)
        return;
    int parent = resolve_existing(tree, guest);
    for (const char *name; (name = areas_next_name(entries));) {
        int entry =
            strcmp(name, ".farm") ? openat(source, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
        if (entry < 0)
            continue;
        char *path = formatted("%s/%s", guest, name);
        show_entry(tree, entry, parent, name, path, writable);
        free(path);
        close(entry);
    }
    close(parent);
    closedir(entries);
}

static void split(Tree *tree, int source, const char *guest, bool writable)
{
    cover(tree, guest);
    fill(tree, source, guest, writable);
}

static void show_writable(Tree *tree, int source, const char *guest)
{
    if (!overlay(tree, source, guest))
        split(tree, source, guest, true);
}

/* Makes GUEST exist, with its parents. */
static void make_place(Tree *tree, const char *guest, bool folder)
{
    int found = resolve(tree, guest);
    if (found >= 0) {
        close(found);
        return;
    }
    const char *name = strrchr(guest, '/') + 1;
    char *above = formatted("%.*s", (int)(name - 1 - guest), guest);
    make_place(tree, above, true);

    int parent = resolve_existing(tree, above);
    if (!make_entry(parent, name, folder)) {
        if (tree->confined && (errno != EEXIST || unlinkat(parent, name, 0) < 0))
            split(tree, parent, above, false);
        close(parent);
        parent = resolve_existing(tree, above);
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

static void show_host(Tree *tree, const char *host, const char *guest, LayerKind kind)
{
    bool folder = false;
    int source = open_host(host, &folder);
    make_place(tree, guest, folder);
    tree->copying = kind == LAYER_COPIED;
    if ((kind == LAYER_WRITABLE || kind == LAYER_COPIED) && folder)
        show_writable(tree, source, guest);
    else
        bind_mount(tree, source, guest, kind != LAYER_SHARED);
    tree->copying = false;
    close(source);
}

/* Each is copied only once, to a tmpfs that outlasts the view. */
static void show_marked(Tree *tree, const FileLayer *layer)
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
    show_host(tree, path, layer->guest, LAYER_READ_ONLY);
    free(path);
}

static void add_layer(Tree *tree, const FileLayer *layer)
{
    if (layer->kind == LAYER_MARKED) {
        show_marked(tree, layer);
        return;
    }
    if (*layer->host) {
        show_host(tree, layer->host, layer->guest, layer->kind);
        return;
    }
    int there = resolve(tree, layer->guest);
    if (there < 0 && layer->kind == LAYER_HIDDEN)
        return;
    make_place(tree, layer->guest, true);
    if (there >= 0 && layer->kind == LAYER_WRITABLE)
        show_writable(tree, there, layer->guest);
    else
        cover(tree, layer->guest);
    if (there >= 0)
        close(there);
}

static void copy_layer(Tree *tree, const FileLayer *layer)
{
    bool folder = false;
    int source = open_host(layer->host, &folder);
    if (folder)
        fill(tree, source, layer->guest, true);
    else
        show_entry(tree, source, tree->root, layer->guest + 1, layer->guest, true);
    close(source);
}

static Tree empty_tree(int storage)
{
    return (Tree){storage >= 0,
                  storage,
                  .areas = areas_new(),
                  .bytes_left = COPIED_BYTES,
                  .entries_left = COPIED_ENTRIES,
                  .overlaid = true};
}

static void add_proc(Tree *tree)
{
    /* These settings are the whole host's, and root could change them even without capabilities. */
    static const char *const guarded[] = {
        "/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs", "/proc/acpi"};
    if (!mount_new(tree, "proc", "/proc", 0, NULL))
        channel_fail("cannot mount /proc");
    for (size_t i = 0; i < COUNT(guarded); i++) {
        int part = resolve(tree, guarded[i]);
        if (part >= 0) {
            bind_mount(tree, part, guarded[i], true);
            close(part);
        }
    }
}

static void add_devices(Tree *tree)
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
            show_host(tree, devices[i], devices[i], LAYER_READ_ONLY);
    for (size_t i = 0; i < COUNT(links); i++)
        must(symlinkat(links[i][1], tree->root, links[i][0]), "cannot link /%s", links[i][0]);
    mount_new(tree, "devpts", "/dev/pts", 0, "ptmxmode=0666");
    /* Tracked as an area, so that a message queue which a run leaves behind is noticed. */
    if (mount_new(tree, "mqueue", "/dev/mqueue", 0, NULL)) {
        int queues = resolve_existing(tree, "/dev/mqueue");
        areas_empty_folder(queues, ".");
        areas_add(tree->areas, queues, "/dev/mqueue");
    }
}

Tree tree_mount(const Agent *agent, int storage)
{
    static const char *const own[] = {"proc",       "sys",     "dev", "dev/pts",
                                      "dev/mqueue", "dev/shm", "tmp"};
    Tree tree = empty_tree(storage);
    int area = new_folder(&tree);
    areas_add(tree.areas, area, "");
    must(mkdir(AGENT_ROOT, 0755), "cannot make the sandbox's root");
    must(mount(fd_path(area).text, AGENT_ROOT, NULL, MS_BIND, NULL), "cannot bind the root");
    tree.root = must(open(AGENT_ROOT, O_PATH | O_CLOEXEC), "cannot open the sandbox's root");

    for (size_t i = 0; i < COUNT(own); i++)
        must(mkdirat(tree.root, own[i], 0755), "cannot make /%s", own[i]);
    fchmodat(tree.root, "tmp", 01777, 0);
    fchmodat(tree.root, "dev/shm", 01777, 0);
    bool folder = false;
    int image = open_host(agent->text[SETUP_IMAGE], &folder);
    fill(&tree, image, "", false);
    close(image);
    add_proc(&tree);
    add_devices(&tree);
    show_host(&tree, "/sys", "/sys", LAYER_READ_ONLY);
    for (size_t i = 0; i < agent->layer_count; i++)
        add_layer(&tree, &agent->layers[i]);
    make_place(&tree, agent->text[SETUP_FOLDER], true);
    return tree;
}

/* Every folder on the way to a layer comes first, so that none is a link out to the host. */
Tree tree_copy(const Agent *agent)
{
    const char *path = agent->text[SETUP_VIEW];
    Tree tree = empty_tree(-1);
    tree.root = must(open(path, O_PATH | O_CLOEXEC), "cannot open %s", path);
    areas_add(tree.areas, must(open(path, O_PATH | O_CLOEXEC), "cannot open %s", path), path);
    for (size_t i = 0; i < agent->layer_count; i++)
        if (agent->layers[i].kind == LAYER_EMPTY)
            make_place(&tree, agent->layers[i].guest, true);
    for (size_t i = 0; i < agent->layer_count; i++)
        if (agent->layers[i].kind == LAYER_WRITABLE)
            copy_layer(&tree, &agent->layers[i]);
    return tree;
}

/* Removes through the overlay, since its upper folder must not be changed directly. If unconfined,
 * GUEST is a host path inside the view, with no link in it. */
static void remove_entry(const char *guest, bool folder, void *data)
{
    const Tree *tree = data;
    const char *name = strrchr(guest, '/') + 1;
    char *above = formatted("%.*s", (int)(name - 1 - guest), guest);
    int parent = tree->confined ? resolve(tree, above) : open(above, O_PATH | O_CLOEXEC);
    if (parent >= 0) {
        unlinkat(parent, name, folder ? AT_REMOVEDIR : 0);
        close(parent);
    }
    free(above);
}

bool tree_remove_new(Tree *tree)
{
    return areas_undo(tree->areas, remove_entry, tree);
}

void tree_close(Tree *tree)
{
    areas_free(tree->areas);
    close(tree->root);
    if (tree->confined)
        close(tree->storage);
}
