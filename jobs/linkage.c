#include "jobs/linkage.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"

enum {
    MOST_SEGMENTS = 64,
    MOST_TAGS = 1024,
    LONGEST_STRING = 16384,
};

/* A file of either class, whose records are all read as 64-bit ones. */
typedef struct {
    int fd;
    bool wide;
    unsigned type;
    Elf64_Phdr segments[MOST_SEGMENTS];
    unsigned count;
} LinkageReader;

static bool read_at(const LinkageReader *file, uint64_t offset, void *into, size_t size)
{
    return pread(file->fd, into, size, (off_t)offset) == (ssize_t)size;
}

static bool read_segment(const LinkageReader *file, uint64_t table, unsigned index,
                         Elf64_Phdr *segment)
{
    Elf32_Phdr narrow = {0};
    if (file->wide)
        return read_at(file, table + index * sizeof *segment, segment, sizeof *segment);
    if (!read_at(file, table + index * sizeof narrow, &narrow, sizeof narrow))
        return false;
    *segment = (Elf64_Phdr){.p_type = narrow.p_type,
                            .p_offset = narrow.p_offset,
                            .p_vaddr = narrow.p_vaddr,
                            .p_filesz = narrow.p_filesz};
    return true;
}

static void read_segments(LinkageReader *file)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (!read_at(file, 0, &header, sizeof header) ||
        memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
        return;
    file->wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
    file->type = header.wide.e_type;
    uint64_t table = file->wide ? header.wide.e_phoff : header.narrow.e_phoff;
    unsigned count = file->wide ? header.wide.e_phnum : header.narrow.e_phnum;
    while (file->count < MIN(count, MOST_SEGMENTS) &&
           read_segment(file, table, file->count, &file->segments[file->count]))
        file->count++;
}

static GArray *read_tags(const LinkageReader *file)
{
    GArray *tags = g_array_new(FALSE, FALSE, sizeof(Elf64_Dyn));
    size_t size = file->wide ? sizeof(Elf64_Dyn) : sizeof(Elf32_Dyn);
    for (const Elf64_Phdr *part = file->segments; part < file->segments + file->count; part++) {
        while (part->p_type == PT_DYNAMIC && tags->len < MOST_TAGS) {
            union {
                Elf32_Dyn narrow;
                Elf64_Dyn wide;
            } tag = {0};
            if (!read_at(file, part->p_offset + tags->len * size, &tag, size) || !tag.narrow.d_tag)
                return tags;
            Elf64_Dyn widened = {tag.narrow.d_tag, {tag.narrow.d_un.d_val}};
            g_array_append_vals(tags, file->wide ? &tag.wide : &widened, 1);
        }
    }
    return tags;
}

static char *read_string(const LinkageReader *file, uint64_t address)
{
    char text[LONGEST_STRING];
    for (const Elf64_Phdr *part = file->segments; part < file->segments + file->count; part++) {
        uint64_t within = address - part->p_vaddr;
        if (part->p_type != PT_LOAD || within >= part->p_filesz)
            continue;
        ssize_t size = pread(file->fd, text, sizeof text, (off_t)(part->p_offset + within));
        return size > 0 && memchr(text, '\0', size) ? g_strdup(text) : NULL;
    }
    return NULL;
}

static void add_folders(GStrvBuilder *folders, const char *list, const char *origin)
{
    g_auto(GStrv) items = g_strsplit(list, ":", -1);
    for (char **item = items; *item; item++) {
        g_autoptr(GString) folder = g_string_new(*item);
        g_string_replace(folder, "${ORIGIN}", "$ORIGIN", 0);
        g_string_replace(folder, "$ORIGIN", origin, 0);
        g_strv_builder_add(folders, folder->str);
    }
}

Linkage linkage_read(const char *path, const char *loaded_as)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    LinkageReader file = {.fd = fd};
    if (fd >= 0)
        read_segments(&file);
    g_autoptr(GArray) tags = read_tags(&file);

    uint64_t strings = 0;
    for (guint i = 0; i < tags->len; i++)
        if (g_array_index(tags, Elf64_Dyn, i).d_tag == DT_STRTAB)
            strings = g_array_index(tags, Elf64_Dyn, i).d_un.d_ptr;

    g_autofree char *origin = g_path_get_dirname(loaded_as);
    g_autoptr(GStrvBuilder) needed = g_strv_builder_new();
    g_autoptr(GStrvBuilder) folders = g_strv_builder_new();
    for (guint i = 0; i < tags->len; i++) {
        Elf64_Dyn tag = g_array_index(tags, Elf64_Dyn, i);
        if (tag.d_tag != DT_NEEDED && tag.d_tag != DT_RPATH && tag.d_tag != DT_RUNPATH)
            continue;
        g_autofree char *text = read_string(&file, strings + tag.d_un.d_val);
        if (text && tag.d_tag == DT_NEEDED)
            g_strv_builder_add(needed, text);
        else if (text)
            add_folders(folders, text, origin);
    }
    return (Linkage){g_strv_builder_end(needed), g_strv_builder_end(folders)};
}

bool linkage_needs_library_beside(const char *program)
{
    g_auto(Linkage) linkage = linkage_read(program, program);
    g_autofree char *folder = g_path_get_dirname(program);
    for (char **name = linkage.needed; *name && !*linkage.folders; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return true;
    }
    return false;
}

bool linkage_is_program(const char *path)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    LinkageReader file = {.fd = fd};
    if (fd >= 0)
        read_segments(&file);
    bool is_program = file.type == ET_EXEC;
    for (unsigned i = 0; i < file.count; i++)
        is_program |= file.segments[i].p_type == PT_INTERP;
    g_autoptr(GArray) tags = read_tags(&file);
    for (guint i = 0; i < tags->len; i++) {
        Elf64_Dyn tag = g_array_index(tags, Elf64_Dyn, i);
        is_program |= tag.d_tag == DT_FLAGS_1 && (tag.d_un.d_val & DF_1_PIE);
    }
    return is_program;
}

char *linkage_interpreter(const char *path)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    LinkageReader file = {.fd = fd};
    char name[PATH_MAX] = "";

    if (fd >= 0)
        read_segments(&file);
    for (const Elf64_Phdr *at = file.segments; at < file.segments + file.count; at++)
        if (at->p_type == PT_INTERP && at->p_filesz < sizeof name &&
            read_at(&file, at->p_offset, name, at->p_filesz))
            return g_strdup(name);
    return NULL;
}

bool linkage_holds_any(const char *path, GStrv strings)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const char *data = file ? g_mapped_file_get_contents(file) : NULL;
    for (; data && strings && *strings; strings++)
        if (memmem(data, g_mapped_file_get_length(file), *strings, strlen(*strings)))
            return true;
    return false;
}

void linkage_clear(Linkage *linkage)
{
    g_strfreev(linkage->needed);
    g_strfreev(linkage->folders);
}
