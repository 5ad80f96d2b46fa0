#include "workers/processes/process_list.h"

#include "base/list.h"
#include "base/text.h"
#include "images/data/qemu/process_log.h"
#include "jobs/wrapper_programs.h"

enum {
    COMMAND_WIDTH = 160
};

static const char utilities[] =
    " [ arch awk base64 basename cat chmod chown cksum cmp comm cp cut date dd df diff dirname du "
    "echo egrep expr false fgrep file fold gawk getconf grep gunzip gzip head hexdump hostname id "
    "install join jq kill ldd ln locale ls mawk md5sum mkdir mkfifo mktemp mv nl nproc od paste "
    "pgrep pkill printenv printf ps pwd readlink realpath rm rmdir sed seq sha1sum sha256sum shuf "
    "sleep sort split stat stty sync tac tail tar tee test touch tput tr true truncate tty uname "
    "uniq unzip wc which whoami xxd xz yes zcat zstd ";

static void run_process_free(RunProcess *process)
{
    g_free(process->path);
    g_strfreev(process->argv);
    g_strfreev(process->env);
    g_free(process);
}

void process_list_free(ProcessList *list)
{
    g_ptr_array_unref(list->all);
    g_hash_table_unref(list->latest);
    g_free(list);
}

static RunProcess *find(const ProcessList *list, int pid)
{
    return g_hash_table_lookup(list->latest, GINT_TO_POINTER(pid));
}

const RunProcess *process_list_find(const ProcessList *list, int pid)
{
    return find(list, pid);
}

static void add(ProcessList *list, RunProcess process)
{
    process.is_wrapper = wrapper_is_program(process.path);
    RunProcess *added = g_memdup2(&process, sizeof process);
    g_ptr_array_add(list->all, added);
    g_hash_table_insert(list->latest, GINT_TO_POINTER(process.pid), added);
}

static bool is_top_level(const ProcessList *list, const ProcessRecord *record)
{
    const RunProcess *first = list->all->pdata[0];
    /* With another parent, it is a new process that got a used id. */
    const RunProcess *before = find(list, record->pid);
    if (before && (before->pid == first->pid || before->parent == record->ancestors[0]))
        return before->is_top_level;

    const RunProcess *starter = NULL;
    for (int i = 0; !starter && i < PROCESS_ANCESTORS; i++)
        starter = find(list, record->ancestors[i]);
    starter = starter ?: first; /* It is an orphan. */
    return starter->is_top_level && !run_process_is_program(starter);
}

/* Up to MOST strings from *AT, which is moved past them. */
static GStrv take_strings(const char **at, const char *end, uint32_t most)
{
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (; most > 0 && *at < end && memchr(*at, '\0', (size_t)(end - *at)); most--) {
        g_strv_builder_add(strings, *at);
        *at += strlen(*at) + 1;
    }
    return g_strv_builder_end(strings);
}

static void take_execution(ProcessList *list, const ProcessRecord *record, const char *strings)
{
    const char *end = strings + record->size;
    g_auto(GStrv) path = take_strings(&strings, end, 1);
    RunProcess process = {record->pid, record->ancestors[0], g_strdup(*path ?: ""),
                          .is_top_level = is_top_level(list, record)};
    process.argv = take_strings(&strings, end, record->words);
    process.env = take_strings(&strings, end, UINT32_MAX);
    add(list, process);
}

static void take_end(ProcessList *list, const ProcessRecord *record)
{
    RunProcess *process = find(list, record->pid);
    const RunProcess *parent = find(list, record->ancestors[0]);
    int code = WIFEXITED(record->status) ? WEXITSTATUS(record->status) : 0;
    if (process)
        process->status = record->status;
    /* A parent with no record is a subshell. */
    list->start_failed |=
        (code == 126 || code == 127) && (!parent || (parent->is_top_level && parent->is_wrapper));
}

ProcessList *process_list_read(const Job *job, const char *first_program,
                               const Execution *execution)
{
    const GByteArray *log = execution->process_log;
    ProcessList *list = g_new(ProcessList, 1);
    *list = (ProcessList){list_new(run_process_free), g_hash_table_new(NULL, NULL),
                          .cut_off = log->len >= PROCESS_LOG_LIMIT};
    /* The log lacks the first program if it was not traced. */
    add(list, (RunProcess){execution->pid, 0, g_strdup(first_program), g_strdupv(job->command),
                           .is_top_level = true});

    ProcessRecord record;
    for (size_t at = 0; log->len - at >= sizeof record; at += record.size) {
        memcpy(&record, log->data + at, sizeof record);
        at += sizeof record;
        if (record.size > log->len - at)
            break;
        if (record.event == PROCESS_EXECUTED)
            take_execution(list, &record, (const char *)log->data + at);
        else if (record.event == PROCESS_ALIASED)
            g_hash_table_insert(list->latest, GINT_TO_POINTER(record.status),
                                find(list, record.pid));
        else
            take_end(list, &record);
    }
    return list;
}

bool run_process_is_program(const RunProcess *process)
{
    return process->is_top_level && !process->is_wrapper &&
           !wrapper_list_has(utilities, wrapper_system_name(process->path));
}

const char *run_process_name(const RunProcess *process)
{
    const char *slash = strrchr(process->path, '/');
    return slash ? slash + 1 : process->path;
}

char *run_process_describe(const RunProcess *process)
{
    g_autoptr(GString) command = g_string_new(run_process_name(process));
    for (guint i = 1; process->argv[0] && process->argv[i]; i++)
        g_string_append_printf(command, " %s", process->argv[i]);
    return text_one_line(command->str, COMMAND_WIDTH);
}
