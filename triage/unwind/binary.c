#include "triage/unwind/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>

#include "base/error.h"
#include "base/files.h"
#include "triage/unwind/debugfile.h"

enum {
    /* How far back to look for a function that holds smaller ones. */
    MOST_NESTED_SYMBOLS = 16
};

/* Takes ELF, which may be NULL. */
static Binary *binary_new(Elf *elf, const CoreSource *source)
{
    g_autoptr(Binary) binary = g_new0(Binary, 1);
    binary->elf = elf;
    binary->source = source;
    binary->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    if (!elf || !gelf_getehdr(elf, &binary->header) || binary->header.e_type == ET_CORE)
        return NULL;
    binary->bytes = (const uint8_t *)elf_rawfile(elf, &binary->size);

    GElf_Phdr segment;
    for (int i = 0; i < binary->header.e_phnum && gelf_getphdr(elf, i, &segment); i++)
        g_array_append_val(binary->segments, segment);
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
    binary->build_id = id;
    binary->build_id_size = (size_t)MAX(id_size, 0);
    return g_steal_pointer(&binary);
}

Binary *binary_open(const char *host, const char *guest, const CoreSource *source, GError **error)
{
    g_auto(Fd) fd = open(host, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        error_format_errno(error, "cannot read %s", host);
        return NULL;
    }
    Binary *binary = binary_new(elf_begin(fd, ELF_C_READ_MMAP, NULL), source);
    if (!binary) {
        error_format(error, ERROR_USAGE, "%s is not an ELF program or library", host);
        return NULL;
    }
    elf_cntl(binary->elf, ELF_C_FDREAD);
    binary->host = g_canonicalize_filename(host, NULL);
    binary->guest = g_strdup(guest);
    return binary;
}

Binary *binary_from_memory(void *bytes, size_t size, const CoreSource *source)
{
    return binary_new(elf_memory(bytes, size), source);
}

void binary_free(Binary *binary)
{
    elf_end(binary->elf);
    g_array_unref(binary->segments);
    g_free(binary->host);
    g_free(binary->guest);
    g_free(binary);
}

const GElf_Phdr *binary_segment(const Binary *binary, uint32_t type)
{
    each_segment(segment, binary)
    {
        if (segment->p_type == type)
            return segment;
    }
    return NULL;
}

const GElf_Phdr *binary_load_at(const Binary *binary, uint64_t address)
{
    each_segment(segment, binary)
    {
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

uint64_t binary_base(const Binary *binary)
{
    const GElf_Phdr *first = binary_segment(binary, PT_LOAD);
    return first ? first->p_vaddr - first->p_offset : 0;
}

bool binary_address_of(const Binary *binary, uint64_t offset, uint64_t *address)
{
    each_segment(segment, binary)
    {
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz) {
            *address = segment->p_vaddr + (offset - segment->p_offset);
            return true;
        }
    }
    return false;
}

const uint8_t *binary_file_bytes(const Binary *binary, uint64_t offset, uint64_t size)
{
    return size <= binary->size && offset <= binary->size - size ? binary->bytes + offset : NULL;
}

const uint8_t *binary_bytes(const Binary *binary, uint64_t address, uint64_t size)
{
    const GElf_Phdr *load = binary_load_at(binary, address);
    if (!load || size > load->p_filesz || address - load->p_vaddr > load->p_filesz - size)
        return NULL;
    return binary_file_bytes(binary, load->p_offset + (address - load->p_vaddr), size);
}

static Elf_Scn *find_section(const Binary *binary, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(binary->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS && header->sh_size &&
            g_strcmp0(elf_strptr(binary->elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

bool binary_section(const Binary *binary, const char *name, GElf_Shdr *header)
{
    return find_section(binary, name, header) != NULL;
}

/* Prefers the name that a programmer would have called: a public one, with few underscores. */
static int rank_name(const GElf_Sym *entry, const char *name)
{
    return (entry->st_size ? 64 : 0) + (GELF_ST_BIND(entry->st_info) != STB_LOCAL ? 8 : 0) -
           (int)MIN(strspn(name, "_"), 3) * 2 - (strchr(name, '@') != NULL);
}

/* False if FILE has no such table. */
static bool add_symbols(GArray *symbols, const Binary *file, const char *table)
{
    GElf_Shdr header;
    Elf_Scn *section = file ? find_section(file, table, &header) : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym entry;

    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        int type = GELF_ST_TYPE(entry.st_info);
        bool is_label = type == STT_NOTYPE && GELF_ST_BIND(entry.st_info) == STB_GLOBAL;
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && !is_label) ||
            entry.st_shndx == SHN_UNDEF || (entry.st_size == 0 && header.sh_type == SHT_DYNSYM))
            continue;
        const char *name = elf_strptr(file->elf, header.sh_link, entry.st_name);
        GElf_Shdr home;
        if (!name || !*name || !gelf_getshdr(elf_getscn(file->elf, entry.st_shndx), &home) ||
            !(home.sh_flags & SHF_EXECINSTR))
            continue;
        uint64_t start =
            entry.st_value - (file->header.e_machine == EM_ARM ? entry.st_value & 1 : 0);
        uint64_t end = entry.st_size ? start + entry.st_size : home.sh_addr + home.sh_size;
        Symbol symbol = {
            start, end, name, entry.st_size > 0, type == STT_GNU_IFUNC, rank_name(&entry, name)};
        g_array_append_val(symbols, symbol);
    }
    return data != NULL;
}

static int compare_symbols(const void *a, const void *b)
{
    const Symbol *first = a;
    const Symbol *second = b;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    return first->rank - second->rank;
}

/* Assembly code often gives no size. In a full table, such a function ends where the next starts.
 */
static void end_unsized_symbols(GArray *symbols)
{
    uint64_t next = UINT64_MAX;
    for (guint i = symbols->len; i-- > 0;) {
        Symbol *symbol = &g_array_index(symbols, Symbol, i);
        if (i + 1 < symbols->len && symbol[1].start > symbol->start)
            next = symbol[1].start;
        if (!symbol->sized)
            symbol->end = MIN(symbol->end, next);
    }
}

GArray *binary_symbols(Binary *binary)
{
    if (binary->lazy.symbols)
        return binary->lazy.symbols;
    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
    if (!add_symbols(symbols, debugfile_find(binary), ".symtab") &&
        !add_symbols(symbols, binary, ".symtab"))
        add_symbols(symbols, binary, ".dynsym");
    g_array_sort(symbols, compare_symbols);
    end_unsized_symbols(symbols);
    return binary->lazy.symbols = symbols;
}

const Symbol *binary_symbol_at(Binary *binary, uint64_t address)
{
    GArray *symbols = binary_symbols(binary);
    guint after = 0;
    for (guint high = symbols->len; after < high;) {
        guint middle = after + (high - after) / 2;
        if (g_array_index(symbols, Symbol, middle).start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    for (guint i = after; i > 0 && after - i < MOST_NESTED_SYMBOLS; i--)
        if (address < g_array_index(symbols, Symbol, i - 1).end)
            return &g_array_index(symbols, Symbol, i - 1);
    return NULL;
}

uint64_t binary_variable(const Binary *binary, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(binary, ".symtab", &header);
    section = section ? section : find_section(binary, ".dynsym", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym entry;

    for (int i = 0; data && gelf_getsym(data, i, &entry); i++)
        if (GELF_ST_TYPE(entry.st_info) == STT_OBJECT && entry.st_shndx != SHN_UNDEF &&
            g_strcmp0(elf_strptr(binary->elf, header.sh_link, entry.st_name), name) == 0)
            return entry.st_value;
    return 0;
}
