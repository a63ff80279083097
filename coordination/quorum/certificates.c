#include "coordination/quorum/certificates.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <unistd.h>

#include "coordination/etcd/gateway.h"

/* They start a day early, for hosts whose clocks are behind. */
enum { DAYS_BEFORE = 1, DAYS_VALID = 3650, SERIAL_BITS = 127 };

typedef struct {
    X509 *certificate;
    EVP_PKEY *key;
} identity;

static void release(identity *self)
{
    X509_free(self->certificate);
    EVP_PKEY_free(self->key);
}

static bool extend(X509 *certificate, X509 *issuer, int id, const char *value)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, id, value);
    bool ok = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return ok;
}

static bool begin(identity *self, const char *name)
{
    X509 *certificate = self->certificate = X509_new();
    BIGNUM *serial = BN_new();
    bool ok = certificate && serial && self->key && X509_set_version(certificate, X509_VERSION_3) &&
              BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
              BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
              X509_time_adj_ex(X509_getm_notBefore(certificate), -DAYS_BEFORE, 0, NULL) &&
              X509_time_adj_ex(X509_getm_notAfter(certificate), DAYS_VALID, 0, NULL) &&
              X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                         (const unsigned char *)name, -1, -1, 0) &&
              X509_set_pubkey(certificate, self->key);
    BN_free(serial);
    return ok;
}

/* `authority` may be `self`, and `address` NULL. */
static bool certify(identity *self, const identity *authority, const char *name,
                    const char *address, weir_error *err)
{
    bool ok = begin(self, name), root = self == authority;
    X509 *own = self->certificate, *issuer = authority->certificate;
    char *alias = address ? weir_format("IP:%s", address) : NULL;
    ok = ok && X509_set_issuer_name(own, X509_get_subject_name(issuer)) &&
         extend(own, issuer, NID_basic_constraints,
                root ? "critical,CA:TRUE" : "critical,CA:FALSE") &&
         extend(own, issuer, NID_key_usage, root ? "keyCertSign" : "digitalSignature") &&
         (root || extend(own, issuer, NID_ext_key_usage, "serverAuth,clientAuth")) &&
         (!alias || extend(own, issuer, NID_subject_alt_name, alias)) &&
         X509_sign(own, authority->key, EVP_sha256());
    free(alias);
    const char *cause = ok ? NULL : ERR_reason_error_string(ERR_get_error());
    return ok ||
           weir_fail(err, "could not make a certificate: %s", cause ? cause : "no cause given");
}

/* Writes whichever is not NULL. */
static bool save(const char *path, int flags, X509 *certificate, EVP_PKEY *key, weir_error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, key ? 0600 : 0644);
    FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;
    bool ok = file && (key ? PEM_write_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL)
                           : PEM_write_X509(file, certificate));
    ok = file && fclose(file) == 0 && ok;
    return ok || weir_fail_errno(err, "could not write \"%s\"", path);
}

static bool save_identity(const identity *self, const char *folder, const char *certificate_name,
                          const char *key_name, weir_error *err)
{
    char *certificate_path = weir_format("%s/%s", folder, certificate_name);
    char *key_path = weir_format("%s/%s", folder, key_name);
    bool ok = save(key_path, O_EXCL, NULL, self->key, err) &&
              save(certificate_path, O_EXCL, self->certificate, NULL, err);
    free(certificate_path);
    free(key_path);
    return ok;
}

bool weir_certificates_generate(const char *folder, const char *cluster, weir_error *err)
{
    identity authority = {.key = EVP_EC_gen("P-256")}, node = {.key = EVP_EC_gen("P-256")};
    char *name = weir_format("weir cluster %s", cluster);
    bool ok = certify(&authority, &authority, name, NULL, err) &&
              certify(&node, &authority, "weir node", NULL, err) &&
              save_identity(&authority, folder, WEIR_TLS_AUTHORITY, WEIR_TLS_AUTHORITY_KEY, err) &&
              save_identity(&node, folder, WEIR_TLS_CERTIFICATE, WEIR_TLS_KEY, err);
    free(name);
    release(&authority);
    release(&node);
    return ok;
}

/* Reads whichever is not NULL. */
static bool load(const char *folder, const char *name, X509 **certificate, EVP_PKEY **key,
                 weir_error *err)
{
    char *path = weir_format("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    bool ok = file || weir_fail_errno(err, "could not open \"%s\"", path);
    if (file) {
        ok = key ? PEM_read_PrivateKey(file, key, NULL, "") != NULL
                 : PEM_read_X509(file, certificate, NULL, "") != NULL;
        if (!ok)
            weir_fail(err, "\"%s\" is not as \"weir keygen\" made it", path);
        fclose(file);
    }
    free(path);
    return ok;
}

bool weir_certificates_issue(const char *folder, const char *address, const char *path,
                             weir_error *err)
{
    identity authority = {0}, member = {0};
    bool ok = load(folder, WEIR_TLS_AUTHORITY, &authority.certificate, NULL, err) &&
              load(folder, WEIR_TLS_AUTHORITY_KEY, NULL, &authority.key, err) &&
              load(folder, WEIR_TLS_KEY, NULL, &member.key, err) &&
              certify(&member, &authority, "weir etcd", address, err) &&
              save(path, O_TRUNC, member.certificate, NULL, err);
    release(&authority);
    release(&member);
    return ok;
}
