/* Which file a piece of code came from. Each mapping is looked up when code in it is first
 * translated, so libraries that are loaded late need nothing special. */
#include "workers/plugin/plugin.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "workers/stalls/module_names.h"

enum {
    PAGE = MODULE_HEAD,
    MAX_RANGES = 1024,
};

/* Guest addresses. */
typedef struct {
    uint64_t start;
    uint64_t end; /* 0 once it is unmapped. */
    uint64_t bias;
    StallModule module;
} Range;

static Range ranges[MAX_RANGES];
static size_t range_count;
static bool forgot_live_code;

typedef struct {
    uint64_t offset;
    uint64_t address;
    uint64_t size;
} Segment;

/* The loaded segment that holds OFFSET, from a file's first page. */
static bool find_segment(const uint8_t *page, uint64_t offset, Segment *found)
{
    const Elf32_Ehdr *narrow = (const void *)page;
    const Elf64_Ehdr *wide = (const void *)page;
    bool is_wide = page[EI_CLASS] == ELFCLASS64;
    uint64_t at = is_wide ? wide->e_phoff : narrow->e_phoff;

    if (memcmp(page, ELFMAG, SELFMAG) != 0)
        return false;
    for (int left = is_wide ? wide->e_phnum : narrow->e_phnum;
         left > 0 && at <= PAGE - sizeof(Elf64_Phdr); left--) {
        union {
            Elf32_Phdr narrow;
            Elf64_Phdr wide;
        } header;
        memcpy(&header, page + at, sizeof header);
        at += is_wide ? sizeof header.wide : sizeof header.narrow;
        *found =
            is_wide
                ? (Segment){header.wide.p_offset, header.wide.p_vaddr, header.wide.p_filesz}
                : (Segment){header.narrow.p_offset, header.narrow.p_vaddr, header.narrow.p_filesz};
        if (header.narrow.p_type == PT_LOAD && offset - found->offset < found->size)
            return true;
    }
    return false;
}

/* Code from a file that is not ELF is named by file offset. */
static void identify(Range *range, uint64_t address, const char *path, uint64_t offset)
{
    _Alignas(Elf64_Ehdr) uint8_t page[PAGE] = {0};
    struct stat status;
    Segment segment;

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    bool readable =
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && pread(fd, page, sizeof page, 0) > 0;
    close(fd);
    if (!readable)
        return;

    range->module.identity = module_identity(page, status.st_size);
    snprintf(range->module.path, sizeof range->module.path, "%.*s", MAX_PATH - 1, path);
    range->bias = range->start - offset;
    if (find_segment(page, address - range->bias, &segment)) {
        uint64_t start = range->bias + segment.offset;
        range->bias = start - segment.address;
        range->start = GREATER(range->start, start);
        range->end = LESSER(range->end, start + segment.size);
    }
}

static void look_up(Range *range, uint64_t address)
{
    uintptr_t host = (uintptr_t)farm_guest_memory(address);
    HostMapping mapping;

    if (!mappings_find(host, &mapping))
        return;
    range->start = address - (host - mapping.start);
    range->end = address + (mapping.end - host);
    if (*mapping.path == '/')
        identify(range, address, mapping.path, mapping.offset);
}

static void announce(const StallModule *module)
{
    if (module->identity < MODULE_FIRST_FILE)
        return;
    uint32_t known = board->status.modules;
    for (uint32_t i = 0; i < LESSER(known, MAX_MODULES); i++)
        if (board->modules[i].identity == module->identity)
            return;
    uint32_t index = board->status.modules++;
    if (index < MAX_MODULES)
        board->modules[index] = *module;
}

void modules_announce_again(void)
{
    for (const Range *range = ranges; range < ranges + range_count; range++)
        announce(&range->module);
}

static const Range *find_range(uint64_t address)
{
    static const Range *last = ranges;
    Range *spare = NULL;

    if (address >= last->start && address < last->end)
        return last;
    for (Range *range = ranges; range < ranges + range_count; range++) {
        if (address >= range->start && address < range->end)
            return last = range;
        if (range->end == 0)
            spare = range;
    }
    forgot_live_code |= !spare && range_count == MAX_RANGES;
    if (!spare)
        spare = &ranges[range_count < MAX_RANGES ? range_count++ : address / PAGE % MAX_RANGES];

    spare->start = address / PAGE * PAGE;
    spare->end = spare->start + PAGE;
    spare->module = (StallModule){.identity = MODULE_GENERATED};
    look_up(spare, address);
    announce(&spare->module);
    return spare;
}

void modules_place(Block *block)
{
    const Range *range = find_range(block->insns[0].address);
    uint32_t module = range->module.identity;

    block->in_runtime = module_is_runtime(range->module.path);
    for (size_t i = 0; i < block->count; i++) {
        Insn *insn = &block->insns[i];
        insn->place = place_make(module, module == MODULE_GENERATED
                                             ? isa_shape(block, i)
                                             : (uint32_t)(insn->address - range->bias));
    }
}

Place modules_place_of(uint64_t address)
{
    const Range *range = find_range(address);
    return place_make(range->module.identity, (uint32_t)(address - range->bias));
}

Place modules_place_of_data(uint64_t address)
{
    const Range *below = NULL;

    for (const Range *range = ranges; range < ranges + range_count; range++)
        if (range->end && range->module.identity >= MODULE_FIRST_FILE && range->start <= address &&
            (!below || range->start > below->start))
            below = range;
    return below && address - below->bias <= UINT32_MAX
               ? place_make(below->module.identity, (uint32_t)(address - below->bias))
               : 0;
}

void modules_forget(uint64_t address, uint64_t size)
{
    for (Range *range = ranges; range < ranges + range_count; range++)
        if (range->start < address + size && address < range->end) {
            forgot_live_code |= range->module.identity != MODULE_GENERATED &&
                                (range->start < address || range->end > address + size + PAGE);
            range->end = 0;
        }
}

static bool is_from_file(const Range *range)
{
    return range->end != 0 && range->module.identity != MODULE_GENERATED;
}

static void forget_code_between_files(void)
{
    for (uint64_t at = 0; at != UINT64_MAX;) {
        const Range *next = &(Range){UINT64_MAX, UINT64_MAX, 0, {0}};
        for (const Range *range = ranges; range < ranges + range_count; range++)
            if (is_from_file(range) && range->end > at && range->start < next->start)
                next = range;
        if (next->start > at)
            farm_code_forget(at, next->start - at);
        at = next->end;
    }
}

bool modules_is_marked(uint32_t identity)
{
    Place mark = place_make(identity, 0);
    return (board->plan.flags & PLAN_MARKED) && identity >= MODULE_FIRST_FILE &&
           points_any(mark, mark);
}

/* A range that was forgotten may still have code that QEMU has translated. */
void modules_forget_watched_code(void)
{
    if (forgot_live_code || points_any(place_make(MODULE_GENERATED, 0), 0))
        forget_code_between_files();
    for (const Range *range = ranges; range < ranges + range_count; range++) {
        if (!is_from_file(range))
            continue;
        if (modules_is_marked(range->module.identity))
            farm_code_forget(range->start, range->end - range->start);
        Place first = place_make(range->module.identity, (uint32_t)(range->start - range->bias));
        for (uint32_t i = points_lower_bound(first);
             i < board->plan.points && board->points[i].place - first < range->end - range->start;
             i++)
            farm_code_forget(range->start + (board->points[i].place - first), 1);
    }
}
