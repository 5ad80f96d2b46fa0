#include "web/secrets.h"

#include <arpa/inet.h>
#include <gnutls/x509.h>
#include <nettle/memops.h>
#include <sys/random.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/lazy.h"
#include "base/lock.h"
#include "workers/remote/wire.h"

#define GNUTLS_FUNCTIONS(X)                                                                        \
    X(gnutls_x509_privkey_init)                                                                    \
    X(gnutls_x509_privkey_generate)                                                                \
    X(gnutls_x509_privkey_export)                                                                  \
    X(gnutls_x509_privkey_deinit)                                                                  \
    X(gnutls_x509_crt_init)                                                                        \
    X(gnutls_x509_crt_set_version)                                                                 \
    X(gnutls_x509_crt_set_serial)                                                                  \
    X(gnutls_x509_crt_set_dn)                                                                      \
    X(gnutls_x509_crt_set_key)                                                                     \
    X(gnutls_x509_crt_set_activation_time)                                                         \
    X(gnutls_x509_crt_set_expiration_time)                                                         \
    X(gnutls_x509_crt_set_subject_alt_name)                                                        \
    X(gnutls_x509_crt_sign2) X(gnutls_x509_crt_export) X(gnutls_x509_crt_deinit)
LAZY_LIBRARY(tls, "libgnutls.so.30", GNUTLS_FUNCTIONS)

enum {
    LARGEST_SECRET = 8192,
    SHORTEST_TOKEN = 16,
    CERTIFICATE_DAYS = 3650,
};

static bool write_secret(const char *path, const char *text, GError **error)
{
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, error);
}

static Fd lock_secrets(const char *state, GError **error)
{
    g_autofree char *path = g_build_filename(state, "secrets.lock", NULL);
    return lock_take(path, NULL, error);
}

static bool make_token(const char *path, GError **error)
{
    unsigned char bytes[32];
    if (getentropy(bytes, sizeof bytes) < 0)
        return error_errno(error, "cannot make a token");
    g_autofree char *line = g_strconcat(hash_bytes(bytes, sizeof bytes).hex, "\n", NULL);
    return write_secret(path, line, error);
}

char *secrets_token(const char *state, GError **error)
{
    g_autofree char *path = g_build_filename(state, "token", NULL);
    g_auto(Fd) lock = lock_secrets(state, error);
    if (lock < 0 || (!g_file_test(path, G_FILE_TEST_EXISTS) && !make_token(path, error)))
        return NULL;
    g_autofree char *token = wire_read_token(path, error);
    if (token && strlen(token) < SHORTEST_TOKEN) {
        error_usage(error, "the token in %s has under %d characters; remove it to get a new one",
                    path, SHORTEST_TOKEN);
        return NULL;
    }
    return g_steal_pointer(&token);
}

static bool add_name(gnutls_x509_crt_t certificate, const char *name)
{
    unsigned char address[sizeof(struct in6_addr)];
    unsigned size = inet_pton(AF_INET, name, address) == 1    ? sizeof(struct in_addr)
                    : inet_pton(AF_INET6, name, address) == 1 ? sizeof(struct in6_addr)
                                                              : 0;
    return !tls.gnutls_x509_crt_set_subject_alt_name(
        certificate, size ? GNUTLS_SAN_IPADDRESS : GNUTLS_SAN_DNSNAME,
        size ? (const void *)address : name, size ? size : strlen(name), GNUTLS_FSAN_APPEND);
}

static bool sign(gnutls_x509_crt_t certificate, gnutls_x509_privkey_t key, const char *host)
{
    Micros now = clock_wall();
    int64_t serial = GINT64_TO_BE(now | (int64_t)1 << 62);
    return !tls.gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA,
                                             GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0) &&
           !tls.gnutls_x509_crt_set_version(certificate, 3) &&
           !tls.gnutls_x509_crt_set_serial(certificate, &serial, sizeof serial) &&
           !tls.gnutls_x509_crt_set_dn(certificate, "CN=farm", NULL) &&
           !tls.gnutls_x509_crt_set_key(certificate, key) &&
           !tls.gnutls_x509_crt_set_activation_time(certificate, (now - DAY) / SECOND) &&
           !tls.gnutls_x509_crt_set_expiration_time(certificate,
                                                    (now + CERTIFICATE_DAYS * DAY) / SECOND) &&
           add_name(certificate, host) && add_name(certificate, g_get_host_name()) &&
           add_name(certificate, "localhost") && add_name(certificate, "127.0.0.1") &&
           !tls.gnutls_x509_crt_sign2(certificate, certificate, key, GNUTLS_DIG_SHA256, 0);
}

static bool make_certificate(const char *certificate_path, const char *key_path, const char *host,
                             GError **error)
{
    if (!tls_load(error))
        return false;
    gnutls_x509_privkey_t key = NULL;
    gnutls_x509_crt_t certificate = NULL;
    char key_text[LARGEST_SECRET] = "";
    char certificate_text[LARGEST_SECRET] = "";
    bool made = !tls.gnutls_x509_privkey_init(&key) && !tls.gnutls_x509_crt_init(&certificate) &&
                sign(certificate, key, host) &&
                !tls.gnutls_x509_privkey_export(key, GNUTLS_X509_FMT_PEM, key_text,
                                                &(size_t){LARGEST_SECRET - 1}) &&
                !tls.gnutls_x509_crt_export(certificate, GNUTLS_X509_FMT_PEM, certificate_text,
                                            &(size_t){LARGEST_SECRET - 1});
    tls.gnutls_x509_crt_deinit(certificate);
    tls.gnutls_x509_privkey_deinit(key);
    if (!made)
        return error_fail(error, "cannot make a TLS certificate for %s", host);
    /* The certificate comes last, so that one which exists has its key. */
    return write_secret(key_path, key_text, error) &&
           write_secret(certificate_path, certificate_text, error);
}

bool secrets_certificate(const char *state, const char *host, char **certificate, char **key,
                         GError **error)
{
    g_autofree char *certificate_path = g_build_filename(state, "tls.crt", NULL);
    g_autofree char *key_path = g_build_filename(state, "tls.key", NULL);
    g_auto(Fd) lock = lock_secrets(state, error);
    return lock >= 0 &&
           (g_file_test(certificate_path, G_FILE_TEST_EXISTS) ||
            make_certificate(certificate_path, key_path, host, error)) &&
           (*certificate = files_read(certificate_path, LARGEST_SECRET, NULL, error)) &&
           (*key = files_read(key_path, LARGEST_SECRET, NULL, error));
}

bool secrets_match(const char *secret, const char *offered)
{
    return offered && strlen(offered) == strlen(secret) &&
           memeql_sec(secret, offered, strlen(secret));
}
