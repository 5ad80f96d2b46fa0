#include "triage/unwind/inflate.h"

#include <libdeflate.h>
#include <zstd.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/paths.h"

enum {
    COMPRESSED_BY_ZSTD = 2,
    SMALLEST_CACHED = 256 << 10,
    CACHE_LIMIT = 1 << 30,
    LARGEST_EXPANDED = G_MAXINT,
    ALIGNMENT = 8,
};

static bool is_needed(const char *name)
{
    if (!name || g_str_has_prefix(name, ".debug_loc") || g_str_has_prefix(name, ".debug_mac"))
        return false;
    return g_str_has_prefix(name, ".debug_") || g_str_equal(name, ".gnu_debugaltlink");
}

static bool expand(unsigned method, const uint8_t *from, size_t size, uint8_t *to, size_t expanded)
{
    if (method == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(to, expanded, from, size) == expanded;
    struct libdeflate_decompressor *zlib = libdeflate_alloc_decompressor();
    bool done = zlib && libdeflate_zlib_decompress(zlib, from, size, to, expanded, NULL) == 0;
    libdeflate_free_decompressor(zlib);
    return done;
}

static void align(GByteArray *image)
{
    static const uint8_t padding[ALIGNMENT];
    g_byte_array_append(image, padding, -image->len % ALIGNMENT);
}

/* Appends the section's content to IMAGE, and makes HEADER describe it there. */
static bool append_section(GByteArray *image, const Binary *file, Elf_Scn *section,
                           GElf_Shdr *header)
{
    const uint8_t *bytes = binary_file_bytes(file, header->sh_offset, header->sh_size);
    size_t skip = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    GElf_Chdr packing = {.ch_size = header->sh_size};
    bool packed = header->sh_flags & SHF_COMPRESSED;
    if (!bytes || (packed && !gelf_getchdr(section, &packing)) ||
        packing.ch_size > LARGEST_EXPANDED - MIN(image->len, LARGEST_EXPANDED))
        return false;

    guint at = image->len;
    g_byte_array_set_size(image, at + (guint)packing.ch_size);
    if (!packed)
        memcpy(image->data + at, bytes, header->sh_size);
    else if (!expand(packing.ch_type, bytes + skip, header->sh_size - skip, image->data + at,
                     packing.ch_size))
        return false;
    header->sh_offset = at;
    header->sh_size = packing.ch_size;
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    align(image);
    return true;
}

static void append_header(GByteArray *table, const GElf_Shdr *header, bool wide)
{
    Elf32_Shdr narrow = {.sh_name = header->sh_name,
                         .sh_type = header->sh_type,
                         .sh_flags = (uint32_t)header->sh_flags,
                         .sh_offset = (uint32_t)header->sh_offset,
                         .sh_size = (uint32_t)header->sh_size};
    g_byte_array_append(table, wide ? (const uint8_t *)header : (const uint8_t *)&narrow,
                        wide ? sizeof *header : sizeof narrow);
}

static GByteArray *build_image(const Binary *file)
{
    bool wide = gelf_getclass(file->elf) == ELFCLASS64;
    g_autoptr(GByteArray) image = g_byte_array_new();
    g_autoptr(GByteArray) table = g_byte_array_new();
    size_t names = file->header.e_shstrndx;

    g_byte_array_append(image, file->bytes, wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr));
    align(image);
    append_header(table, &(GElf_Shdr){0}, wide);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            return NULL;
        if (elf_ndxscn(section) != names &&
            (header.sh_type == SHT_NOBITS ||
             !is_needed(elf_strptr(file->elf, names, header.sh_name))))
            header = (GElf_Shdr){.sh_type = SHT_NOBITS};
        else if (!append_section(image, file, section, &header))
            return NULL;
        append_header(table, &header, wide);
    }
    if (wide) {
        ((Elf64_Ehdr *)image->data)->e_shoff = image->len;
        ((Elf64_Ehdr *)image->data)->e_phnum = 0;
    } else {
        ((Elf32_Ehdr *)image->data)->e_shoff = image->len;
        ((Elf32_Ehdr *)image->data)->e_phnum = 0;
    }
    return g_byte_array_append(g_steal_pointer(&image), table->data, table->len);
}

/* What is in the cache is soon made again, so a full one is simply emptied. */
static void keep(const char *path, const GByteArray *image)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (files_disk_use(folder) > CACHE_LIMIT)
        files_remove(folder, NULL);
    files_write(path, image->data, image->len, NULL);
}

static char *cache_path(const Binary *file)
{
    if (!file->build_id_size || file->size < SMALLEST_CACHED)
        return NULL;
    g_autofree char *name = g_strdup_printf(
        "dwarf/%s-%zu", hash_bytes(file->build_id, file->build_id_size).hex, file->size);
    return paths_cache(name);
}

Elf *inflate_sections(const Binary *file)
{
    GElf_Shdr info;
    if (!binary_section(file, ".debug_info", &info) || !(info.sh_flags & SHF_COMPRESSED))
        return NULL;
    g_autofree char *path = cache_path(file);
    const Binary *cached = path ? binary_open(path, NULL, file->source, NULL) : NULL;
    if (cached && binary_section(cached, ".debug_info", &info))
        return cached->elf;

    const GByteArray *image = build_image(file);
    if (image && path)
        keep(path, image);
    return image ? elf_memory((char *)image->data, image->len) : NULL;
}
