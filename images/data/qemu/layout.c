/* Where an exact run's memory goes. Left to the host, mappings would fall among QEMU's own, which
 * differ from run to run. The seed moves the program, its heap, mapped files and anonymous memory,
 * each by a number of pages of its own. */
#include "guest.h"

#include <sys/shm.h>

#include "checkpoint.h"
#include "qemu/selfmap.h"
#include "qemu/units.h"

WRAP(target_mmap);
WRAP(target_mremap);
WRAP(target_shmat);
WRAP(read_self_maps);

/* From the start of the files, which is task_unmapped_base. */
#define ANONYMOUS_OFFSET (256 * MiB)

#if TARGET_ABI_BITS == 64
/* Just below where the host puts programs, and so in a range that sanitizers expect to be used. */
#define PROGRAM_START 0x550000000000
#define FILES_START 0x551000000000
#define NEAR_END 0x555000000000
/* For what does not fit there. */
#define FAR_START 0x200000000000
#define FAR_END PROGRAM_START
/* The host's own program and heap lie above NEAR_END, and its libraries above the second. */
#define HOST_HEAP_END 0x570000000000
#define HOST_LIBRARIES_START 0x7e0000000000
#endif

static abi_ulong anonymous_offset;

static abi_ulong random_gap(unsigned most_pages)
{
    uint16_t pages = 0;
    farm_kernel->random(&pages, sizeof pages);
    return pages % most_pages * qemu_real_host_page_size();
}

void layout_prepare(void)
{
    guest_stack_size = GUEST_STACK;
#if TARGET_ABI_BITS == 64
    if (!reserved_va) {
        elf_et_dyn_base = PROGRAM_START;
        task_unmapped_base = FILES_START;
    }
#endif
    elf_et_dyn_base += random_gap(4096);
    task_unmapped_base += random_gap(4096);
}

void layout_vary(const struct image_info *image)
{
    anonymous_offset = ANONYMOUS_OFFSET + random_gap(16384);
    target_set_brk(image->brk + random_gap(4096));
}

/* Where QEMU has reserved all of the guest's range, as for a 32-bit one, it looks for room there
 * from any hint. */
static abi_ulong place(abi_ulong hint, abi_ulong size, bool anonymous)
{
    abi_ulong start = task_unmapped_base + (anonymous ? anonymous_offset : 0);
#if TARGET_ABI_BITS == 32
    return hint ?: start;
#else
    if (reserved_va)
        return hint ?: start;
    const abi_ulong page = qemu_real_host_page_size();
    size = ROUND_UP(size, page);
    if (size == 0 || size > FAR_END - FAR_START)
        return hint;
    bool is_clear_of_host =
        hint < HOST_LIBRARIES_START - size && (hint + size <= NEAR_END || hint >= HOST_HEAP_END);

    mmap_lock();
    abi_ulong found = hint && is_clear_of_host && page_check_range_empty(hint, hint + size - 1)
                          ? hint
                          : page_find_range_empty(start, NEAR_END - 1, size, page);
    if (found == -1)
        found = page_find_range_empty(FAR_START, FAR_END - 1, size, page);
    mmap_unlock();
    return found == -1 ? 0 : found;
#endif
}

abi_long __wrap_target_mmap(abi_ulong start, abi_ulong size, int protection, int flags, int fd,
                            off_t offset)
{
    if (farm_kernel && !(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)))
        start = place(start, size, flags & MAP_ANONYMOUS);
    return undo_mmap(start, size, protection, flags, fd, offset);
}

abi_long __wrap_target_mremap(abi_ulong old, abi_ulong old_size, abi_ulong size,
                              unsigned long flags, abi_ulong new)
{
    if (farm_kernel && !reserved_va && flags == MREMAP_MAYMOVE) {
        new = place(0, size, true);
        flags |= new ? MREMAP_FIXED : 0;
    }
    /* The host moves only what is one mapping of its own. */
    pages_unguard(old, old_size);
    abi_long result = __real_target_mremap(old, old_size, size, flags, new);
    pages_guard(old, old_size);
    if (result != -1)
        pages_guard(result, size);
    return result;
}

abi_ulong __wrap_target_shmat(CPUArchState *env, int id, abi_ulong address, int flags)
{
    struct shmid_ds segment;
    id = exact_running ? farm_kernel->host_segment(id) : id;
    if (farm_kernel && !reserved_va && !address && shmctl(id, IPC_STAT, &segment) == 0)
        address = place(0, segment.shm_segsz, true);
    return __real_target_shmat(env, id, address, flags);
}

static bool continues(const MapInfo *first, const MapInfo *second)
{
    uint64_t size = first->itree.last - first->itree.start + 1;
    return first->itree.last + 1 == second->itree.start && first->is_priv == second->is_priv &&
           g_strcmp0(first->path, second->path) == 0 &&
           (!first->inode || first->offset + size == second->offset);
}

/* For the guest's /proc/self/maps. Which neighbours the host has merged depends on how the process
 * was started, and devices and inodes on how its files were mounted. */
IntervalTreeRoot *__wrap_read_self_maps(void)
{
    IntervalTreeRoot *root = __real_read_self_maps();
    MapInfo *last = NULL;

    for (uint64_t from = 0; exact_running && root;) {
        IntervalTreeNode *node = interval_tree_iter_first(root, from, UINT64_MAX);
        if (!node)
            break;
        MapInfo *map = container_of(node, MapInfo, itree);
        from = node->last + 1;
        if (map->path && g_str_has_suffix(map->path, " (deleted)") && !map->is_priv)
            map->path = "/memfd:shared (deleted)"; /* What it is in a try. */
        map->dev = map->inode ? 1 : 0;
        map->inode = map->inode && map->path ? g_str_hash(map->path) | 1 : 0;
        if (!last || !continues(last, map)) {
            last = map;
            continue;
        }
        interval_tree_remove(node, root);
        interval_tree_remove(&last->itree, root);
        last->itree.last = node->last;
        interval_tree_insert(&last->itree, root);
        g_free(map);
    }
    return root;
}
