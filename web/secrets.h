/* The farm's token and its own certificate. Each is made once, and kept in the .farm folder. */
#pragma once

#include <glib.h>
#include <stdbool.h>

char *secrets_token(const char *state, GError **error);

/* PEM text. A new certificate is self-signed, for HOST and this machine's own names. */
bool secrets_certificate(const char *state, const char *host, char **certificate, char **key,
                         GError **error);

/* Takes as long wherever they differ. OFFERED may be NULL. */
bool secrets_match(const char *secret, const char *offered);
