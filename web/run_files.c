#include "web/run_files.h"

#include "base/list.h"
#include "base/units.h"
#include "web/layout.h"

STRUCT_TYPE(RunFile, run_file, FIELD(RunFile, name), FIELD(RunFile, size),
            ENUM_FIELD(RunFile, kind, artifact_kind_name, ARTIFACT_KIND_COUNT),
            FIELD(RunFile, url));

GPtrArray *run_files_new(RunId run, const GPtrArray *artifacts)
{
    GPtrArray *files = struct_list_new(&run_file_type);
    each_in (const StoredArtifact, artifact, artifacts) {
        RunFile *file = struct_list_add(&run_file_type, files);
        *file = (RunFile){g_strdup(artifact->name), artifact->size, artifact->kind,
                          g_strdup_printf("/runs/%" G_GINT64_FORMAT "/files/%u", run, files->len)};
    }
    return files;
}

void run_files_show(Page *page, const GPtrArray *files)
{
    table_begin(page, "File\tKind\t>Size");
    each_in (const RunFile, file, files) {
        html(page, "<tr><td class=\"test\">");
        g_autofree char *name = g_path_get_basename(page_format(page, "%s", file->name));
        page_link(page, file->url, name);
        html(page, "</td><td>%s</td><td class=\"n\">%s</td></tr>", artifact_kind_name(file->kind),
             units_size(file->size).text);
    }
    table_end(page);
}
