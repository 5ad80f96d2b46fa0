/* Triages logs with every runtime's format switched off, so that the general reader alone finds
 * their failures. Arguments: the logs. It prints what `farm triage --json` would. */
#include <stdio.h>

#include "base/files.h"
#include "base/list.h"
#include "triage/log/scan.h"
#include "triage/signature/clusterer.h"
#include "triage/signature/from_evidence.h"

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(LogFormats) formats = log_formats_new_without_runtimes(&error);
    g_assert_no_error(error);
    g_autoptr(GPtrArray) signatures = list_new(signature_free);
    for (int i = 1; i < argc; i++) {
        size_t size = 0;
        g_autofree char *text = files_read(argv[i], G_MAXINT, &size, &error);
        g_assert_no_error(error);
        g_autoptr(Evidence) evidence = evidence_new();
        evidence->source = g_strdup(argv[i]);
        evidence->known = RUN_SUSPECTED;
        log_scan_bytes(formats, text, size, evidence);
        g_ptr_array_add(signatures, signature_new(evidence));
    }

    g_autofree ClusterId *clusters = clusterer_group(signatures);
    g_autoptr(json_t) files = json_array();
    for (guint i = 0; i < signatures->len; i++) {
        const Signature *signature = signatures->pdata[i];
        json_array_append_new(
            files, json_pack("{so so so}", "path", json_text(argv[i + 1]), "cluster",
                             signature ? json_integer(clusters[i]) : json_null(), "title",
                             json_text(signature ? signature_title(signature) : NULL)));
    }
    g_autofree char *text = json_to_text(files);
    puts(text);
    return 0;
}
