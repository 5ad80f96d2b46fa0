/* The packets of gdb's protocol that look at the present state. */
#include "workers/debug/gdb_session.h"

#include "base/text.h"
#include "workers/stalls/board_layout.h"
#include "workers/stalls/records.h"

/* glibc describes its own structs for debuggers, in symbols of three 32-bit words each. */
#define MODULE_ID_SYMBOL "_thread_db_link_map_l_tls_modid"
#define MAPS_DESCRIPTOR "1"

static void reply_in_hex(GdbSession *session, DebugRequest request)
{
    g_autoptr(GBytes) bytes = debuggee_ask(session->debuggee, request, NULL);

    gdb_append_hex(session->reply, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    if (session->reply->len == 0)
        g_string_append(session->reply, "E01");
}

void gdb_read_registers(GdbSession *session, G_GNUC_UNUSED const char *arguments)
{
    reply_in_hex(session, (DebugRequest){REQUEST_REGISTER, session->viewed_tid, UINT64_MAX,
                                         DEBUG_DATA_SIZE});
}

void gdb_read_register(GdbSession *session, const char *arguments)
{
    reply_in_hex(session, (DebugRequest){REQUEST_REGISTER, session->viewed_tid,
                                         gdb_take_number(&arguments), DEBUG_DATA_SIZE});
}

void gdb_read_memory(GdbSession *session, const char *arguments)
{
    uint64_t address = gdb_take_number(&arguments);
    reply_in_hex(session, (DebugRequest){REQUEST_READ, 0, address, gdb_take_number(&arguments)});
}

static GBytes *describe_threads(GdbSession *session)
{
    g_autoptr(GArray) threads = debuggee_threads(session->debuggee, session->pid);
    GString *xml = g_string_new("<threads>");

    each_record (DebugThread, thread, threads) {
        g_autofree char *visible = text_one_line(thread->name, sizeof thread->name);
        g_autofree char *name = g_markup_printf_escaped(" name='%s'", visible);
        g_string_append_printf(xml, "<thread id='p%x.%x'%s>%s</thread>", session->pid, thread->tid,
                               *visible ? name : "",
                               thread->state == THREAD_HELD      ? "held"
                               : thread->state == THREAD_WAITING ? "waiting"
                                                                 : "ready");
    }
    return g_string_free_to_bytes(g_string_append(xml, "</threads>"));
}

/* NULL if there is no such kind of object. */
static GBytes *read_object(GdbSession *session, const char *object, const char *name)
{
    static const char *const objects[] = {"features", "auxv", "exec-file", "siginfo"};
    static const RequestKind requests[] = {REQUEST_DESCRIPTION, REQUEST_AUXV, REQUEST_PROGRAM,
                                           REQUEST_SIGNAL_INFO};
    g_autoptr(GBytes) data = g_bytes_new(name, strlen(name) + 1);
    int index = text_index(object, objects, G_N_ELEMENTS(objects));

    if (g_str_equal(object, "threads"))
        return describe_threads(session);
    return index < 0 ? NULL : debuggee_ask_all(session->debuggee, requests[index], data);
}

static GBytes *part_of(GBytes *whole, uint64_t offset, uint64_t size)
{
    offset = MIN(offset, g_bytes_get_size(whole));
    return g_bytes_new_from_bytes(whole, offset, MIN(size, g_bytes_get_size(whole) - offset));
}

static void append_bytes(GString *reply, GBytes *bytes)
{
    g_string_append_len(reply, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
}

/* From "OBJECT:read:NAME:OFFSET,SIZE". */
void gdb_transfer(GdbSession *session, const char *arguments)
{
    g_auto(GStrv) words = g_strsplit(arguments, ":", 4);
    g_autoptr(GBytes) whole = g_strv_length(words) == 4 && g_str_equal(words[1], "read")
                                  ? read_object(session, words[0], words[2])
                                  : NULL;
    if (!whole)
        return;

    const char *range = words[3];
    uint64_t offset = gdb_take_number(&range), size = gdb_take_number(&range);
    g_autoptr(GBytes) part = part_of(whole, offset, size);
    g_string_append(session->reply, g_bytes_get_size(whole) == 0    ? "E01"
                                    : g_bytes_get_size(part) < size ? "l"
                                                                    : "m");
    append_bytes(session->reply, part);
}

/* The only file is the process's list of mappings, in which gdb finds the vDSO. */
void gdb_access_file(GdbSession *session, const char *arguments)
{
    if (g_str_has_prefix(arguments, "open:")) {
        g_autofree char *path = gdb_parse_hex(arguments + strlen("open:"));
        bool is_maps = g_pattern_match_simple("/proc/*/maps", path);
        g_clear_pointer(&session->maps, g_bytes_unref);
        session->maps = is_maps ? debuggee_ask_all(session->debuggee, REQUEST_MAPS, NULL) : NULL;
        g_string_append(session->reply, is_maps ? "F" MAPS_DESCRIPTOR : "F-1,2");
    } else if (g_str_has_prefix(arguments, "pread:" MAPS_DESCRIPTOR ",") && session->maps) {
        const char *range = strchr(arguments, ',') + 1;
        uint64_t size = gdb_take_number(&range);
        g_autoptr(GBytes) part = part_of(session->maps, gdb_take_number(&range), size);
        g_string_append_printf(session->reply, "F%zx;", g_bytes_get_size(part));
        append_bytes(session->reply, part);
    } else if (g_str_has_prefix(arguments, "close:")) {
        g_string_append(session->reply, "F0");
    }
}

/* gdb offers to look up symbols with ":", and answers with "ADDRESS:NAME". */
void gdb_take_symbol(GdbSession *session, const char *arguments)
{
    if (g_str_equal(arguments, ":")) {
        g_string_append(session->reply, "qSymbol:");
        gdb_append_hex(session->reply, MODULE_ID_SYMBOL, strlen(MODULE_ID_SYMBOL));
        return;
    }
    session->module_ids = gdb_take_number(&arguments);
    g_string_append(session->reply, "OK");
}

/* 0 if it cannot be read. */
static uint64_t read_word(GdbSession *session, uint64_t address, size_t size)
{
    uint64_t word = 0;
    debuggee_read(session->debuggee, address, &word, size);
    return word;
}

/* From "THREAD,OFFSET,LINK-MAP". A thread's control block points to its vector of modules' blocks,
 * whose entries are two words each, and whose length is in the entry before its first. */
void gdb_find_thread_local(GdbSession *session, const char *arguments)
{
    Arch arch = session->target.arch;
    size_t word = arch == ARCH_ARM32 || arch == ARCH_X86_32 ? 4 : 8;
    DebugThread thread = {0};

    debuggee_thread(session->debuggee, gdb_take_thread(&arguments), &thread);
    uint64_t offset = gdb_take_number(&arguments), link_map = gdb_take_number(&arguments);
    uint64_t field = read_word(session, session->module_ids + 2 * sizeof(uint32_t), 4);
    uint64_t module = !link_map ? 1 : field ? read_word(session, link_map + field, word) : 0;
    bool is_x86 = arch == ARCH_X86_32 || arch == ARCH_X86_64;
    uint64_t vector = read_word(session, thread.thread_pointer + (is_x86 ? word : 0), word);
    uint64_t block = module && module <= read_word(session, vector - 2 * word, word)
                         ? read_word(session, vector + 2 * word * module, word)
                         : 0;

    if (block == 0 || block == UINT64_MAX >> (64 - 8 * word))
        g_string_append(session->reply, "E01");
    else
        g_string_append_printf(session->reply, "%" PRIx64, block + offset);
}
