#include "triage/unwind/corefile.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/archive.h"
#include "base/error.h"
#include "base/files.h"
#include "triage/core/core.h"
#include "triage/input/inputs.h"

enum {
    PIECE = 1 << 20,
    MOST_THREADS = 32768,
    /* Places in NT_PRSTATUS and, counted from its end, in NT_PRPSINFO. */
    STATUS_SIGNAL = 12,
    STATUS_MASKS = 16,
    INFO_COMMAND = 80,
    INFO_NAME = INFO_COMMAND + 16,
    INFO_PID = INFO_NAME + 16,
};

/* Unpacks PATH into a file with no name. */
static Fd unpack(const char *path, GError **error)
{
    g_autoptr(ArchiveReader) reader = archive_reader_open(path, NULL);
    const char *name = NULL;
    if (!reader || !archive_reader_next(reader, &name, NULL) || !name) {
        error_format(error, ERROR_FAILED, "%s is not a core", path);
        return -1;
    }
    g_autofree char *piece = g_malloc(PIECE);
    Fd fd = files_temporary(g_get_tmp_dir(), NULL);
    bool written = fd >= 0;
    off_t size = 0;
    ssize_t got = 0;
    /* What comes before any damage is read as a core that was cut off. */
    while (written && size >> 30 < INPUT_MOST_GIB &&
           (got = archive_reader_read(reader, piece, PIECE, NULL)) > 0) {
        written = files_write_sparse(fd, piece, (size_t)got);
        size += got;
    }
    if (!written || ftruncate(fd, size) < 0) {
        error_format_errno(error, "cannot unpack %s in %s", path, g_get_tmp_dir());
        files_close(&fd);
    }
    return fd;
}

static bool open_elf(CoreFile *core, const char *path, GError **error)
{
    char head[CORE_HEAD_SIZE] = {0};
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || pread(fd, head, sizeof head, 0) < 0)
        return error_errno(error, "cannot read %s", core->path);
    if (memcmp(head, ELFMAG, SELFMAG) != 0) {
        files_close(&fd);
        fd = unpack(path, error);
        if (fd < 0)
            return false;
    }
    Arch arch = ARCH_COUNT;
    ssize_t got = pread(fd, head, sizeof head, 0);
    if (got < 0 || !core_recognise(head, (size_t)got, &arch))
        return error_fail(error, "%s is not a core", core->path);
    if (arch == ARCH_COUNT)
        return error_fail(error, "%s is not from arm32, x86-32, x86-64 or aarch64", core->path);
    core->abi = abi_get(arch);
    core->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    return (core->elf && elf_cntl(core->elf, ELF_C_FDREAD) == 0) ||
           error_fail(error, "%s is cut off or damaged: %s", core->path, elf_errmsg(-1));
}

static void read_status(CoreFile *core, const uint8_t *status, size_t size)
{
    const Abi *abi = core->abi;
    size_t ids = STATUS_MASKS + 2 * abi->word;
    size_t registers = ids + 4 * sizeof(int32_t) + 8 * abi->word;
    if (size < registers + abi->status_words * abi->word)
        return;
    CoreThread thread = {(int)abi_read_number(status + ids, 4),
                         (int)abi_read_number(status + STATUS_SIGNAL, 2),
                         abi_status_registers(abi, status + registers)};
    g_array_append_val(core->threads, thread);
}

static void read_process(CoreFile *core, const uint8_t *info, size_t size)
{
    if (size < INFO_PID || core->name)
        return;
    const char *end = (const char *)info + size;
    core->pid = (int)abi_read_number(end - INFO_PID, 4);
    core->name = g_strndup(end - INFO_NAME, INFO_NAME - INFO_COMMAND);
    core->command = g_strndup(end - INFO_COMMAND, INFO_COMMAND);
}

static void read_files(CoreFile *core, const uint8_t *list, size_t size)
{
    size_t word = core->abi->word;
    uint64_t count = size < 2 * word ? 0 : abi_read_number(list, word);
    if (count == 0 || count > (size - 2 * word) / (3 * word))
        return;
    uint64_t page = abi_read_number(list + word, word);
    const uint8_t *entry = list + 2 * word;
    const char *path = (const char *)entry + count * 3 * word;
    const char *end = (const char *)list + size;

    for (; count > 0 && memchr(path, 0, (size_t)(end - path)); count--) {
        MappedFile file = {abi_read_number(entry, word), abi_read_number(entry + word, word),
                           abi_read_number(entry + 2 * word, word) * page, path};
        g_array_append_val(core->files, file);
        entry += 3 * word;
        path += strlen(path) + 1;
    }
}

/* False for a note that is about one thread. */
static bool read_note(CoreFile *core, uint32_t type, const uint8_t *body, size_t size)
{
    switch (type) {
    case NT_PRSTATUS:
        read_status(core, body, size);
        return false;
    case NT_PRPSINFO:
        read_process(core, body, size);
        return true;
    case NT_AUXV:
        core->auxv = body;
        core->auxv_size = size;
        return true;
    case NT_FILE:
        read_files(core, body, size);
        return true;
    default:
        return false;
    }
}

static void read_notes(CoreFile *core, const uint8_t *at, uint64_t left)
{
    Elf32_Nhdr header;
    while (left >= sizeof header && core->threads->len < MOST_THREADS) {
        memcpy(&header, at, sizeof header);
        uint64_t body = sizeof header + ((header.n_namesz + UINT64_C(3)) & ~UINT64_C(3));
        uint64_t size = body + ((header.n_descsz + UINT64_C(3)) & ~UINT64_C(3));
        if (size > left || header.n_namesz == 0)
            return;
        bool known = header.n_namesz >= 4 && memcmp(at + sizeof header, "CORE", 4) == 0;
        bool shared = known && read_note(core, header.n_type, at + body, header.n_descsz);
        Note note = {at, size, shared ? -1 : (int)core->threads->len - 1};
        g_array_append_val(core->notes, note);
        at += size;
        left -= size;
    }
}

static int compare_segments(const void *a, const void *b)
{
    const Segment *first = a;
    const Segment *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

static void read_segments(CoreFile *core)
{
    size_t file_size = 0;
    size_t count = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(core->elf, &file_size);
    GElf_Phdr header;

    elf_getphdrnum(core->elf, &count);
    for (size_t i = 0; file && i < count && gelf_getphdr(core->elf, (int)i, &header); i++) {
        uint64_t offset = MIN(header.p_offset, file_size);
        uint64_t size = MIN(header.p_filesz, file_size - offset);
        Segment segment = {header.p_vaddr, header.p_vaddr + header.p_memsz, header.p_flags,
                           file + offset, MIN(size, header.p_memsz)};
        core->cut_off |= size < header.p_filesz;
        if (header.p_type == PT_NOTE)
            read_notes(core, file + offset, size);
        else if (header.p_type == PT_LOAD && segment.start < segment.end)
            g_array_append_val(core->segments, segment);
    }
    g_array_sort(core->segments, compare_segments);
}

CoreFile *corefile_open(const char *path, const char *origin, GError **error)
{
    g_autofree CoreFile *core = g_new0(CoreFile, 1);
    core->path = origin;
    if (!open_elf(core, path, error))
        return NULL;
    core->segments = g_array_new(FALSE, FALSE, sizeof(Segment));
    core->notes = g_array_new(FALSE, FALSE, sizeof(Note));
    core->threads = g_array_new(FALSE, FALSE, sizeof(CoreThread));
    core->files = g_array_new(FALSE, FALSE, sizeof(MappedFile));
    read_segments(core);
    if (core->threads->len == 0 || !corefile_auxv(core, AT_ENTRY)) {
        error_format(error, ERROR_FAILED, "%s is cut off or damaged: it describes no %s", origin,
                     core->threads->len ? "program" : "threads");
        return NULL;
    }
    /* QEMU marks only the thread that took the signal; the kernel marks all, and puts it first. */
    for (guint i = core->threads->len; i-- > 0;)
        if (g_array_index(core->threads, CoreThread, i).signal)
            core->failing = i;
    return g_steal_pointer(&core);
}

uint64_t corefile_auxv(const CoreFile *core, uint64_t type)
{
    size_t word = core->abi->word;
    for (size_t at = 0; at + 2 * word <= core->auxv_size; at += 2 * word)
        if (abi_read_number(core->auxv + at, word) == type)
            return abi_read_number(core->auxv + at + word, word);
    return 0;
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const Segment *segment = item;
    return (address >= segment->end) - (address < segment->start);
}

const Segment *corefile_segment(const CoreFile *core, uint64_t address)
{
    if (core->segments->len == 0)
        return NULL;
    return bsearch(&address, core->segments->data, core->segments->len, sizeof(Segment),
                   compare_address);
}

const uint8_t *corefile_bytes(const CoreFile *core, uint64_t address, uint64_t size)
{
    const Segment *segment = corefile_segment(core, address);
    if (!segment || size > segment->size || address - segment->start > segment->size - size)
        return NULL;
    return segment->bytes + (address - segment->start);
}

bool corefile_word(const CoreFile *core, uint64_t address, uint64_t *value)
{
    const uint8_t *bytes = corefile_bytes(core, address, core->abi->word);
    *value = bytes ? abi_read_number(bytes, core->abi->word) : 0;
    return bytes != NULL;
}

const char *corefile_string(const CoreFile *core, uint64_t address)
{
    const Segment *segment = corefile_segment(core, address);
    const uint8_t *text = corefile_bytes(core, address, 1);
    if (!segment || !text)
        return NULL;
    size_t left = (size_t)(segment->bytes + segment->size - text);
    return memchr(text, 0, MIN(left, PATH_MAX)) ? (const char *)text : NULL;
}
