/* A build ID would decide, but QEMU leaves the page that holds it out of ARM cores. There, the file
 * is compared with those parts of it that the core has, which are in writable pages. */
#include "triage/unwind/match.h"

typedef struct {
    const CoreFile *core;
    const Binary *binary;
    uint64_t bias;
} LoadedBinary;

/* True also where the core or the file lacks them. */
static bool bytes_agree(const LoadedBinary *candidate, uint64_t address, uint64_t offset,
                        uint64_t size)
{
    const uint8_t *loaded = corefile_bytes(candidate->core, candidate->bias + address, size);
    const uint8_t *stored = binary_file_bytes(candidate->binary, offset, size);
    return !loaded || !stored || memcmp(loaded, stored, size) == 0;
}

static bool layout_agrees(const LoadedBinary *candidate)
{
    each_segment(load, candidate->binary)
    {
        if (load->p_type != PT_LOAD || load->p_memsz == 0)
            continue;
        uint64_t start = candidate->bias + load->p_vaddr;
        const Segment *first = corefile_segment(candidate->core, start);
        /* gcore lists no segment for code that it leaves out. */
        if (!first && !(load->p_flags & PF_W))
            continue;
        if (!first || !corefile_segment(candidate->core, start + load->p_memsz - 1) ||
            (load->p_flags & PF_X && !(first->flags & PF_X)))
            return false;
    }
    return true;
}

/* The headers and notes, if the core has them; and the end of the code or constants, where that
 * shares a page of the file with the data. The ELF header changes when a file is stripped. */
static bool constants_agree(const LoadedBinary *candidate)
{
    const GElf_Phdr *previous = NULL;
    each_segment(load, candidate->binary)
    {
        if (load->p_type == PT_NOTE &&
            !bytes_agree(candidate, load->p_vaddr, load->p_offset, load->p_filesz))
            return false;
        if (load->p_type != PT_LOAD)
            continue;
        if (previous && !(previous->p_flags & PF_W) && load->p_flags & PF_W) {
            uint64_t start = MAX(load->p_offset / PAGE * PAGE, previous->p_offset);
            uint64_t end = MIN(previous->p_offset + previous->p_filesz, load->p_offset);
            start = MAX(start, sizeof(Elf64_Ehdr));
            if (start < end && !bytes_agree(candidate, load->p_vaddr - (load->p_offset - start),
                                            start, end - start))
                return false;
        }
        previous = load;
    }
    return true;
}

/* Whether the word at ADDRESS is in both, and if so what each has there. */
static bool read_both(const LoadedBinary *candidate, uint64_t address, uint64_t *stored,
                      uint64_t *loaded)
{
    size_t word = candidate->core->abi->word;
    const uint8_t *bytes = binary_bytes(candidate->binary, address, word);
    *stored = bytes ? abi_read_number(bytes, word) : 0;
    return bytes && corefile_word(candidate->core, candidate->bias + address, loaded);
}

static bool same_or_relocated(const LoadedBinary *candidate, uint64_t stored, uint64_t loaded)
{
    return loaded == stored || loaded == abi_wrap(candidate->core->abi, stored + candidate->bias);
}

/* The dynamic section gives the size and place of most of the file's parts. */
static bool dynamic_agrees(const LoadedBinary *candidate)
{
    const GElf_Phdr *dynamic = binary_segment(candidate->binary, PT_DYNAMIC);
    size_t word = candidate->core->abi->word;
    uint64_t stored = 0;
    uint64_t loaded = 0;

    for (uint64_t at = 0; dynamic && at < dynamic->p_filesz; at += 2 * word) {
        if (!read_both(candidate, dynamic->p_vaddr + at, &stored, &loaded))
            return true;
        if (stored != loaded)
            return false;
        if (stored != DT_DEBUG &&
            read_both(candidate, dynamic->p_vaddr + at + word, &stored, &loaded) &&
            !same_or_relocated(candidate, stored, loaded))
            return false;
    }
    return true;
}

/* Constant tables point at functions. A few entries may have been bound elsewhere, but not many. */
static bool tables_agree(const LoadedBinary *candidate)
{
    static const char *const names[] = {".init_array", ".fini_array", ".data.rel.ro",
                                        "__libc_IO_vtables"};
    GElf_Shdr text;
    GElf_Shdr table;
    unsigned same = 0;
    unsigned different = 0;
    if (!binary_section(candidate->binary, ".text", &text))
        return true;

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        uint64_t size = binary_section(candidate->binary, names[i], &table) ? table.sh_size : 0;
        for (uint64_t at = 0; at < MIN(size, 4 * PAGE); at += candidate->core->abi->word) {
            uint64_t stored = 0;
            uint64_t loaded = 0;
            if (!read_both(candidate, table.sh_addr + at, &stored, &loaded) ||
                stored - text.sh_addr >= text.sh_size)
                continue;
            if (same_or_relocated(candidate, stored, loaded))
                same++;
            else
                different++;
        }
    }
    return different * 4 <= same;
}

static bool has_build_id_in_core(const LoadedBinary *candidate)
{
    const Binary *binary = candidate->binary;
    each_segment(note, binary)
    {
        const uint8_t *loaded =
            corefile_bytes(candidate->core, candidate->bias + note->p_vaddr, note->p_filesz);
        if (note->p_type == PT_NOTE && binary->build_id_size && loaded &&
            memmem(loaded, note->p_filesz, binary->build_id, binary->build_id_size))
            return true;
    }
    return false;
}

/* Without a build ID, the start of each read-only segment stands for the file. */
static bool read_only_starts_agree(const LoadedBinary *candidate)
{
    each_segment(load, candidate->binary)
    {
        uint64_t skip = load->p_offset == 0 ? sizeof(Elf64_Ehdr) : 0;
        if (load->p_type == PT_LOAD && !(load->p_flags & (PF_W | PF_X)) && load->p_filesz > skip &&
            !bytes_agree(candidate, load->p_vaddr + skip, load->p_offset + skip,
                         MIN(load->p_filesz, PAGE) - skip))
            return false;
    }
    return true;
}

bool match_binary(const CoreFile *core, const Binary *binary, uint64_t bias)
{
    const ArchInfo *arch = arch_info(core->abi->arch);
    LoadedBinary candidate = {core, binary, bias};
    if (binary->header.e_machine != arch->elf_machine || !binary_segment(binary, PT_LOAD) ||
        (gelf_getclass(binary->elf) == ELFCLASS64) != (arch->bits == 64))
        return false;
    return has_build_id_in_core(&candidate) ||
           (layout_agrees(&candidate) && constants_agree(&candidate) &&
            read_only_starts_agree(&candidate) && dynamic_agrees(&candidate) &&
            tables_agree(&candidate));
}

bool match_program(const CoreFile *core, const Binary *binary, uint64_t *bias)
{
    *bias = corefile_auxv(core, AT_ENTRY) - binary->header.e_entry;
    return *bias % PAGE == 0 && (binary->header.e_type == ET_DYN || *bias == 0) &&
           corefile_auxv(core, AT_PHNUM) == binary->header.e_phnum &&
           match_binary(core, binary, *bias);
}
