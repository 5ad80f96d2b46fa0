/* A program or library. Addresses here are as linked, before any load bias. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "triage/core/core.h"

/* The members of `lazy` are caches. Each is filled and read by one module, such as symtab.c. */
typedef struct Binary {
    char *host;  /* NULL for one that was rebuilt from memory. */
    char *guest; /* NULL where it is not known. */
    const CoreSource *source;
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    GElf_Ehdr header;
    GArray *segments; /* GElf_Phdr, of every type. */
    const uint8_t *build_id;
    size_t build_id_size; /* 0 if it has none. */

    struct {
        bool debug_file_sought, dwarf_sought, eh_frame_sought;
        struct Binary *debug_file;
        Dwarf *dwarf;
        Dwarf_CFI *eh_frame;
        GArray *symbols;
        struct DieIndex *names;
    } lazy;
} Binary;

/* Its debug file is sought in SOURCE's mappings, where it was the guest's GUEST (or NULL). */
Binary *binary_open(const char *host, const char *guest, const CoreSource *source, GError **error);

/* NULL unless BYTES are an ELF file. They must outlive it. */
Binary *binary_from_memory(void *bytes, size_t size, const CoreSource *source);

void binary_free(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

/* each_segment (segment, binary) { ... } visits its program headers. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define each_segment(item, binary)                                                                 \
    for (const GElf_Phdr *item = (const GElf_Phdr *)(binary)->segments->data;                      \
         item && item < (const GElf_Phdr *)(binary)->segments->data + (binary)->segments->len;     \
         item++)
// NOLINTEND(bugprone-macro-parentheses)

/* The first of that type, or NULL. */
const GElf_Phdr *binary_segment(const Binary *binary, uint32_t type);

/* The PT_LOAD that holds ADDRESS, or NULL. */
const GElf_Phdr *binary_load_at(const Binary *binary, uint64_t address);

/* Where the start of the file is loaded. */
uint64_t binary_base(const Binary *binary);

/* False if the byte at OFFSET in the file is not loaded. */
bool binary_address_of(const Binary *binary, uint64_t offset, uint64_t *address);

/* NULL unless the file holds all SIZE bytes. */
const uint8_t *binary_bytes(const Binary *binary, uint64_t address, uint64_t size);
const uint8_t *binary_file_bytes(const Binary *binary, uint64_t offset, uint64_t size);

/* Sets HEADER. NULL if it has no section of that name with anything in it. */
Elf_Scn *binary_section(const Binary *binary, const char *name, GElf_Shdr *header);
