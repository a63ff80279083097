#include "cascade/transport/credentials.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zmq.h>

/* A key file is one line of Z85. */
enum { SPELLED_BYTES = 40 };

static bool write_key(const char *folder, const char *owner, bool secret, const char *key,
                      weir_error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.%s", folder, owner, secret ? "secret" : "public");
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, secret ? 0600 : 0644);
    bool ok = (fd >= 0 && dprintf(fd, "%s\n", key) == SPELLED_BYTES + 1 && fsync(fd) == 0) ||
              weir_fail_errno(err, "could not write \"%s\"", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool generate_pair(const char *folder, const char *owner, weir_error *err)
{
    char public[SPELLED_BYTES + 1], secret[SPELLED_BYTES + 1];
    if (zmq_curve_keypair(public, secret) != 0)
        return weir_fail_errno(err, "this build of ZeroMQ cannot make CURVE keys");
    bool ok =
        write_key(folder, owner, true, secret, err) && write_key(folder, owner, false, public, err);
    explicit_bzero(secret, sizeof secret);
    return ok;
}

bool weir_credentials_generate(const char *folder, weir_error *err)
{
    return generate_pair(folder, "node", err) && generate_pair(folder, "client", err);
}

static bool read_key(const char *folder, const char *name, weir_curve_key *out, weir_error *err)
{
    char path[PATH_MAX], spelled[SPELLED_BYTES + 8] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && read(fd, spelled, sizeof spelled - 1) >= 0) ||
              weir_fail_errno(err, "could not read key \"%s\"", path);
    if (fd >= 0)
        close(fd);
    spelled[strcspn(spelled, "\r\n")] = '\0';
    if (ok && (strlen(spelled) != SPELLED_BYTES || !zmq_z85_decode(out->bytes, spelled)))
        ok = weir_fail(err, "\"%s\" does not hold a key", path);
    explicit_bzero(spelled, sizeof spelled);
    return ok || weir_error_hint(err, "copy the keys that `weir keygen` made for this cluster");
}

static bool read_own(weir_credentials *self, const char *folder, const char *name, weir_error *err)
{
    if (!read_key(folder, name, &self->own_secret, err))
        return false;
    char public[SPELLED_BYTES + 1], secret[SPELLED_BYTES + 1];
    zmq_z85_encode(secret, self->own_secret.bytes, WEIR_CURVE_KEY_BYTES);
    bool ok = zmq_curve_public(public, secret) == 0 ||
              weir_fail_errno(err, "this build of ZeroMQ cannot use CURVE keys");
    explicit_bzero(secret, sizeof secret);
    return ok && zmq_z85_decode(self->own_public.bytes, public);
}

static bool read_allowed(weir_credentials *self, const char *folder, weir_error *err)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return weir_fail_errno(err, "could not list the keys in \"%s\"", folder);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        const char *extension = strrchr(entry->d_name, '.');
        if (!extension || strcmp(extension, ".public") != 0)
            continue;
        self->allowed =
            weir_realloc(self->allowed, (self->allowed_count + 1) * sizeof *self->allowed);
        ok = read_key(folder, entry->d_name, &self->allowed[self->allowed_count++], err);
    }
    closedir(listing);
    return ok;
}

static bool has_client_key(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/client.secret", folder);
    return access(path, F_OK) == 0;
}

weir_credentials *weir_credentials_load(const char *folder, bool is_node, weir_error *err)
{
    weir_credentials *self = weir_alloc(sizeof *self);
    const char *own = !is_node && has_client_key(folder) ? "client.secret" : "node.secret";
    if (!read_key(folder, "node.public", &self->node_public, err) ||
        !read_own(self, folder, own, err) || (is_node && !read_allowed(self, folder, err)))
        weir_credentials_destroy(&self);
    return self;
}

void weir_credentials_destroy(weir_credentials **self_p)
{
    weir_credentials *self = *self_p;
    if (!self)
        return;
    free(self->allowed);
    explicit_bzero(self, sizeof *self);
    free(self);
    *self_p = NULL;
}
