#include "base/error.h"
#include "web/views.h"

bool cluster_edit_apply(G_GNUC_UNUSED Store *store, G_GNUC_UNUSED ClusterId *cluster,
                        G_GNUC_UNUSED const json_t *form, GError **error)
{
    return error_usage(error, "there is no such edit");
}
