#include "triage/unwind/restore.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "triage/unwind/walk.h"

enum {
    ARM_FRAME_MARK = 0x5ac3c35a,
    ARM_WORDS_BEFORE_REGISTERS = 8,
    RECORDS_AFTER_REGISTERS = 280,
    MOST_RECORDS = 16,
    SVE_RECORD = 0x53564501,
    LINK_RECORD = 0x45585401,
};

static bool has_file(const Module *module)
{
    return module && module->binary && module->binary->host;
}

static uint64_t page_end(uint64_t address)
{
    return address + -address % PAGE;
}

static void append_word(GByteArray *bytes, const AddressSpace *space, uint64_t value)
{
    g_byte_array_append(bytes, (const uint8_t *)&value, space->abi->word);
}

static int compare_modules(const void *a, const void *b)
{
    const Module *first = *(const Module *const *)a;
    const Module *second = *(const Module *const *)b;
    return (first->start > second->start) - (first->start < second->start);
}

static void append_padded(GByteArray *bytes, const void *data, guint size)
{
    g_byte_array_append(bytes, data, size);
    g_byte_array_append(bytes, (const uint8_t *)"\0\0\0", -size % 4);
}

static void append_note(GByteArray *notes, const char *owner, uint32_t type, const void *data,
                        guint size)
{
    Elf32_Nhdr header = {(uint32_t)strlen(owner) + 1, size, type};
    append_padded(notes, &header, sizeof header);
    append_padded(notes, owner, header.n_namesz);
    append_padded(notes, data, size);
}

static void append_file_note(GByteArray *notes, const AddressSpace *space)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    g_autoptr(GByteArray) paths = g_byte_array_new();
    g_autoptr(GPtrArray) modules = g_ptr_array_copy(space->modules, NULL, NULL);
    uint64_t count = 0;

    /* Debuggers take the first file for the program, so only the libraries are sorted. */
    qsort(modules->pdata + 1, modules->len - 1, sizeof(void *), compare_modules);
    append_word(body, space, 0);
    append_word(body, space, PAGE);
    each_in (Module, module, modules) {
        if (!has_file(module))
            continue;
        each_segment(load, module->binary)
        {
            if (load->p_type != PT_LOAD || load->p_filesz == 0)
                continue;
            append_word(body, space, (module->bias + load->p_vaddr) / PAGE * PAGE);
            append_word(body, space, page_end(module->bias + load->p_vaddr + load->p_filesz));
            append_word(body, space, load->p_offset / PAGE);
            g_byte_array_append(paths, (uint8_t *)module->guest, (guint)strlen(module->guest) + 1);
            count++;
        }
    }
    memcpy(body->data, &count, space->abi->word);
    g_byte_array_append(body, paths->data, paths->len);

    append_note(notes, "CORE", NT_FILE, body->data, body->len);
}

/* gdb cannot follow a return address that AArch64 has signed unless each thread has this note. */
static void append_signature_masks(GByteArray *notes)
{
    const uint64_t bits_48_to_54 = UINT64_C(0x7f) << 48;
    const uint64_t data_and_code[] = {bits_48_to_54, bits_48_to_54};
    append_note(notes, "LINUX", NT_ARM_PAC_MASK, data_and_code, sizeof data_and_code);
}

typedef enum {
    OF_FAILING_THREAD,
    OF_PROCESS,
    OF_OTHER_THREADS,
} NoteGroup;

static GByteArray *gather_notes(const AddressSpace *space)
{
    const CoreFile *core = space->core;
    GByteArray *notes = g_byte_array_new();
    bool from_qemu = core->files->len == 0;
    for (NoteGroup group = OF_FAILING_THREAD; group <= OF_OTHER_THREADS; group++) {
        for (guint i = 0; i < core->notes->len; i++) {
            const Note *note = &g_array_index(core->notes, Note, i);
            NoteGroup own = note->thread < 0                     ? OF_PROCESS
                            : note->thread == (int)core->failing ? OF_FAILING_THREAD
                                                                 : OF_OTHER_THREADS;
            if (own != group)
                continue;
            g_byte_array_append(notes, note->bytes, (guint)note->size);
            /* QEMU writes one note for each thread. */
            if (from_qemu && note->thread >= 0 && space->abi->arch == ARCH_AARCH64)
                append_signature_masks(notes);
        }
        if (group == OF_PROCESS && from_qemu)
            append_file_note(notes, space);
    }
    return notes;
}

static GArray *find_signal_frames(const AddressSpace *space)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(RawFrame));
    for (guint i = 0; i < space->core->threads->len; i++) {
        g_autoptr(GArray) frames =
            walk_thread(space, &g_array_index(space->core->threads, CoreThread, i));
        for (guint j = 0; j < frames->len; j++)
            if (g_array_index(frames, RawFrame, j).context)
                g_array_append_vals(found, &g_array_index(frames, RawFrame, j), 1);
    }
    return found;
}

/* Debuggers know a signal frame by its trampoline's code, so that is put back where it was used. */
static void add_trampolines(GArray *segments, const AddressSpace *space, const GArray *signals,
                            const Segment *vdso)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < signals->len; i++) {
        const RawFrame *frame = &g_array_index(signals, RawFrame, i);
        const Trampoline *known = space->abi->trampolines;
        if (corefile_segment(space->core, frame->pc) != vdso ||
            !g_hash_table_add(seen, GSIZE_TO_POINTER(frame->pc)))
            continue;
        while (known->with_info != frame->with_info)
            known++;
        Segment code = {frame->pc, frame->pc + known->size, vdso->flags,
                        (const uint8_t *)known->code, known->size};
        g_array_append_val(segments, code);
    }
}

/* On x86-32 a thread in a system call is in QEMU's vDSO. Unless gdb sees that the next instruction
 * returns, it follows %ebp, which the C library uses for other things. */
static void add_system_call(GArray *segments, const AddressSpace *space, const Segment *vdso)
{
    static const uint8_t interrupt_and_return[] = {0xcd, 0x80, 0xc3};
    uint64_t entry = space->abi->arch == ARCH_X86_32 ? corefile_auxv(space->core, AT_SYSINFO) : 0;
    Segment code = {entry, entry + sizeof interrupt_and_return, vdso->flags, interrupt_and_return,
                    sizeof interrupt_and_return};
    if (corefile_segment(space->core, entry) == vdso)
        g_array_append_val(segments, code);
}

/* The address of the record of SVE registers in an AArch64 signal frame, or 0. */
static uint64_t find_sve_record(const AddressSpace *space, const RawFrame *frame)
{
    uint64_t record = frame->context + RECORDS_AFTER_REGISTERS;
    for (int i = 0; i < MOST_RECORDS; i++) {
        uint64_t magic = address_space_number(space, record, 4);
        if (magic == SVE_RECORD || magic == 0)
            return magic ? record : 0;
        record = magic == LINK_RECORD ? address_space_number(space, record + 8, 8)
                                      : record + address_space_number(space, record + 4, 4);
    }
    return 0;
}

/* The address of a word that must change for gdb to get through one of QEMU's signal frames, or 0.
 * On arm32 it knows the layout by a mark that QEMU omits. On AArch64 it loops for ever on an SVE
 * record if the core has no SVE notes, but skips one of another name. */
static uint64_t find_gdb_fix(const AddressSpace *space, const RawFrame *frame, uint32_t *word)
{
    if (space->abi->arch == ARCH_ARM32 && !frame->with_info) {
        *word = ARM_FRAME_MARK;
        return frame->context - ARM_WORDS_BEFORE_REGISTERS * 4;
    }
    *word = ~(uint32_t)SVE_RECORD;
    return space->abi->arch == ARCH_AARCH64 ? find_sve_record(space, frame) : 0;
}

/* SEGMENT has been written at OFFSET. */
static bool repair_signal_frames(int fd, const AddressSpace *space, const GArray *signals,
                                 const Segment *segment, uint64_t offset)
{
    bool from_qemu = space->core->files->len == 0;
    for (guint i = 0; from_qemu && i < signals->len; i++) {
        uint32_t word = 0;
        uint64_t address = find_gdb_fix(space, &g_array_index(signals, RawFrame, i), &word);
        uint64_t at = address - segment->start;
        if (address && at < segment->size && pwrite(fd, &word, 4, (off_t)(offset + at)) != 4)
            return false;
    }
    return true;
}

/* Fills in a segment that starts with a module's ELF header, which QEMU leaves out on ARM. */
static void refill(Segment *segment, const Module *module)
{
    const GElf_Phdr *first = binary_segment(module->binary, PT_LOAD);
    if (segment->size > 0 || segment->start != module->start || !first)
        return;
    segment->bytes = module->binary->bytes;
    segment->size = MIN(MIN(segment->end - segment->start, module->binary->size),
                        page_end(first->p_offset + first->p_filesz));
}

static GArray *gather_segments(const AddressSpace *space, const GArray *signals)
{
    GArray *segments = g_array_new(FALSE, FALSE, sizeof(Segment));
    for (guint i = 0; i < space->core->segments->len; i++) {
        const Segment *dumped = &g_array_index(space->core->segments, Segment, i);
        const Module *module = address_space_module(space, dumped->start);
        Segment segment = *dumped;
        /* gdb reads an empty segment as zeros and is misled, but gets past one that is absent. */
        if (module && module->is_vdso && !module->binary) {
            add_system_call(segments, space, dumped);
            add_trampolines(segments, space, signals, dumped);
            continue;
        }
        if (has_file(module))
            refill(&segment, module);
        g_array_append_val(segments, segment);
    }
    return segments;
}

static void append_program_header(GByteArray *head, const AddressSpace *space, Elf64_Phdr wide)
{
    Elf32_Phdr narrow = {wide.p_type,
                         (uint32_t)wide.p_offset,
                         (uint32_t)wide.p_vaddr,
                         0,
                         (uint32_t)wide.p_filesz,
                         (uint32_t)wide.p_memsz,
                         wide.p_flags,
                         (uint32_t)wide.p_align};
    if (space->abi->word == 8)
        g_byte_array_append(head, (const uint8_t *)&wide, sizeof wide);
    else
        g_byte_array_append(head, (const uint8_t *)&narrow, sizeof narrow);
}

#define APPEND_FILE_HEADER(bits, head, old, count)                                                 \
    do {                                                                                           \
        Elf##bits##_Ehdr header = {.e_type = ET_CORE,                                              \
                                   .e_machine = (old).e_machine,                                   \
                                   .e_version = EV_CURRENT,                                        \
                                   .e_phoff = sizeof header,                                       \
                                   .e_flags = (old).e_flags,                                       \
                                   .e_ehsize = sizeof header,                                      \
                                   .e_phentsize = sizeof(Elf##bits##_Phdr),                        \
                                   .e_phnum = (uint16_t)(count)};                                  \
        memcpy(header.e_ident, (old).e_ident, EI_NIDENT);                                          \
        g_byte_array_append(head, (const uint8_t *)&header, sizeof header);                        \
    } while (0)

/* All that comes before the first segment's bytes. Each segment starts on a page of the file. */
static GByteArray *make_head(const AddressSpace *space, const GArray *segments)
{
    g_autoptr(GByteArray) notes = gather_notes(space);
    GByteArray *head = g_byte_array_new();
    Elf *elf = space->core->elf;
    GElf_Ehdr old = {0};

    gelf_getehdr(elf, &old);
    if (space->abi->word == 8)
        APPEND_FILE_HEADER(64, head, old, segments->len + 1);
    else
        APPEND_FILE_HEADER(32, head, old, segments->len + 1);
    uint64_t offset = head->len + gelf_fsize(elf, ELF_T_PHDR, segments->len + 1, EV_CURRENT);
    append_program_header(head, space, (Elf64_Phdr){PT_NOTE, 0, offset, 0, 0, notes->len, 0, 4});
    offset += notes->len;
    for (guint i = 0; i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        offset = page_end(offset);
        append_program_header(head, space,
                              (Elf64_Phdr){PT_LOAD, segment->flags, offset, segment->start, 0,
                                           segment->size, segment->end - segment->start,
                                           segment->start % PAGE ? 1 : PAGE});
        offset += segment->size;
    }
    return g_byte_array_append(head, notes->data, notes->len);
}

bool restore_core(const AddressSpace *space, const char *path, GError **error)
{
    g_autoptr(GArray) signals = find_signal_frames(space);
    g_autoptr(GArray) segments = gather_segments(space, signals);
    if (segments->len + 1 >= PN_XNUM)
        return error_fail(error, "%s has more than %d mappings", space->core->path, PN_XNUM - 2);
    g_autoptr(GByteArray) head = make_head(space, segments);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written = fd >= 0 && files_write_all(fd, head->data, head->len);
    uint64_t offset = head->len;

    for (guint i = 0; written && i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        offset = page_end(offset);
        written = lseek(fd, (off_t)offset, SEEK_SET) >= 0 &&
                  files_write_sparse(fd, segment->bytes, segment->size) &&
                  repair_signal_frames(fd, space, signals, segment, offset);
        offset += segment->size;
    }
    return (written && ftruncate(fd, (off_t)offset) == 0) ||
           error_errno(error, "cannot write %s", path);
}
