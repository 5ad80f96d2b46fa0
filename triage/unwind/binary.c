#include "triage/unwind/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>

#include "base/error.h"
#include "base/files.h"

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

Elf_Scn *binary_section(const Binary *binary, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(binary->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS && header->sh_size &&
            g_strcmp0(elf_strptr(binary->elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}
