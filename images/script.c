#include "images/script.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "base/resources.h"

enum {
    KEPT_LINES = 12
};

typedef struct {
    const char *label;
    GPtrArray *last_lines;
} ScriptOutput;

static void on_line(const char *line, void *data)
{
    static const char mark[] = "progress: ";
    ScriptOutput *output = data;
    if (g_str_has_prefix(line, mark)) {
        log_progress("%s: %s", output->label, line + strlen(mark));
    } else if (*line) {
        g_ptr_array_add(output->last_lines, g_strdup(line));
        if (output->last_lines->len > KEPT_LINES)
            g_ptr_array_remove_index(output->last_lines, 0);
    }
}

bool script_run(const char *name, const char *const *arguments, const char *folder,
                const char *label, Cancel *cancel, GError **error)
{
    g_autofree char *path = g_strdup_printf("images/data/scripts/%s.sh", name);
    g_autofree char *text = g_strconcat(resources_find("images/data/scripts/common.sh")->data,
                                        resources_find(path)->data, NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "bash", "-c", text, name, NULL);
    g_strv_builder_addv(words, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(words);

    g_autoptr(GPtrArray) last_lines = list_new(g_free);
    ProcessSpec spec = {.argv = (const char *const *)argv,
                        .folder = folder,
                        .on_line = on_line,
                        .data = &(ScriptOutput){label, last_lines}};
    g_auto(ProcessResult) result = {0};
    log_progress("%s", label);
    if (!process_run(&spec, cancel, &result, error))
        return false;
    if (result.status == 0)
        return true;

    g_autofree char *said = g_strjoinv("\n", (char **)list_strings(last_lines));
    return error_set(error, strstr(said, "No space left") ? ERROR_NO_SPACE : ERROR_FAILED,
                     "%s failed: %s", label, said);
}
