#include "triage/unwind/debugfile.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libdeflate.h>

#include "triage/unwind/guest.h"
#include "triage/unwind/inflate.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* What a debug file must be to belong. */
typedef struct {
    const Binary *owner;
    const uint8_t *build_id;
    size_t build_id_size;
    uint32_t crc; /* Counts only without a build ID. */
} DebugFileQuery;

static Binary *try_host(const DebugFileQuery *wanted, const char *host, const char *guest)
{
    g_autoptr(Binary) file = host ? binary_open(host, guest, wanted->owner->source, NULL) : NULL;
    if (!file || g_strcmp0(file->host, wanted->owner->host) == 0)
        return NULL;
    bool belongs = wanted->build_id_size
                       ? file->build_id_size == wanted->build_id_size &&
                             memcmp(file->build_id, wanted->build_id, file->build_id_size) == 0
                       : libdeflate_crc32(0, file->bytes, file->size) == wanted->crc;
    return belongs ? g_steal_pointer(&file) : NULL;
}

static Binary *try_guest(const DebugFileQuery *wanted, const char *guest)
{
    const CoreSource *source = wanted->owner->source;
    g_autofree char *host = guest_resolve(source, guest);
    Binary *file = try_host(wanted, host, guest);
    return file || !source->search ? file : try_host(wanted, guest, guest);
}

static Binary *try_build_id(const DebugFileQuery *wanted)
{
    if (wanted->build_id_size < 2)
        return NULL;
    g_autoptr(GString) path = g_string_new(DEBUG_FOLDER "/.build-id/");
    for (size_t i = 0; i < wanted->build_id_size; i++)
        g_string_append_printf(path, i == 0 ? "%02x/" : "%02x", wanted->build_id[i]);
    return try_guest(wanted, g_string_append(path, ".debug")->str);
}

/* Looks for NAME where gdb would: beside the owner, in .debug there, and under the debug folder. */
static Binary *try_name(const DebugFileQuery *wanted, const char *name)
{
    static const char *const folders[] = {"", ".debug"};
    const Binary *owner = wanted->owner;
    g_autofree char *host_folder = g_path_get_dirname(owner->host);
    g_autofree char *guest_folder = g_path_get_dirname(owner->guest ? owner->guest : owner->host);

    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *host = g_build_filename(host_folder, folders[i], name, NULL);
        g_autofree char *guest = g_build_filename(guest_folder, folders[i], name, NULL);
        Binary *file = try_host(wanted, host, guest);
        if (file)
            return file;
    }
    g_autofree char *central = g_build_filename(DEBUG_FOLDER, guest_folder, name, NULL);
    return try_guest(wanted, central);
}

static Binary *seek_debug_file(const Binary *binary)
{
    DebugFileQuery wanted = {binary, binary->build_id, binary->build_id_size, 0};
    Binary *file = try_build_id(&wanted);
    if (file || !binary->host)
        return file;
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &wanted.crc);
    if (link)
        return strchr(link, '/') ? NULL : try_name(&wanted, link);
    g_autofree char *name = g_path_get_basename(binary->host);
    g_autofree char *usual = g_strconcat(name, ".debug", NULL);
    return binary->build_id_size ? try_name(&wanted, usual) : NULL;
}

Binary *debugfile_find(Binary *binary)
{
    GElf_Shdr section;
    if (!binary->lazy.debug_file_sought && !binary_section(binary, ".debug_info", &section))
        binary->lazy.debug_file = seek_debug_file(binary);
    binary->lazy.debug_file_sought = true;
    return binary->lazy.debug_file;
}

static Dwarf *open_dwarf(const Binary *file)
{
    Elf *inflated = inflate_sections(file);
    if (inflated || !file->host)
        return dwarf_begin_elf(inflated ? inflated : file->elf, DWARF_C_READ, NULL);
    /* libdw finds .dwo files from the folder of the descriptor, so it must have one. */
    int fd = open(file->host, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
}

/* dwz moves what a package's files have in common to one more file. */
static void attach_shared_part(Dwarf *dwarf, const Binary *file)
{
    const char *path = NULL;
    const void *id = NULL;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &id);
    if (size <= 0)
        return;
    DebugFileQuery wanted = {file, id, (size_t)size, 0};
    Binary *shared = try_build_id(&wanted);
    if (!shared && file->host)
        shared = g_path_is_absolute(path) ? try_guest(&wanted, path) : try_name(&wanted, path);
    Dwarf *part = shared ? open_dwarf(shared) : NULL;
    if (part)
        dwarf_setalt(dwarf, part);
}

Dwarf *debugfile_dwarf(Binary *binary)
{
    if (binary->lazy.dwarf_sought)
        return binary->lazy.dwarf;
    binary->lazy.dwarf_sought = true;
    const Binary *file = debugfile_find(binary) ? debugfile_find(binary) : binary;
    binary->lazy.dwarf = open_dwarf(file);
    if (binary->lazy.dwarf)
        attach_shared_part(binary->lazy.dwarf, file);
    return binary->lazy.dwarf;
}
