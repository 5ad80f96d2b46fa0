/* What the files of the gdb server share. */
#pragma once

#include "workers/debug/gdb_link.h"
#include "workers/debug/gdb_target.h"

typedef struct {
    GdbTarget target;
    Debuggee *debuggee;
    int pid;
    GdbLink link;
    GString *reply;
    GError *error; /* Ends the session. */
    bool has_ended;

    int viewed_tid;  /* Whose registers are read. */
    int resumed_tid; /* The only one to move; 0 for all. */
    Traps traps;
    Landmark jump;       /* Where the next move is to go instead; zeros for none. */
    GBytes *maps;        /* The open /proc/PID/maps, or NULL. */
    uint64_t module_ids; /* The address of glibc's description of a link map's TLS module id. */
} GdbSession;

/* Each adds to the session's reply. ARGUMENTS is what follows the packet's name. */
typedef void PacketHandler(GdbSession *session, const char *arguments);

/* gdb_moves.c */
PacketHandler gdb_report_stop, gdb_resume, gdb_step, gdb_continue, gdb_step_back, gdb_continue_back,
    gdb_insert_trap, gdb_remove_trap, gdb_monitor;

/* gdb_queries.c */
PacketHandler gdb_read_registers, gdb_read_register, gdb_read_memory, gdb_transfer, gdb_access_file,
    gdb_take_symbol, gdb_find_thread_local;

/* From "pPID.TID" or "TID", and moves past it. 0 for any or all. */
int gdb_take_thread(const char **at);
