#include "cli/console/gate.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <strings.h>

#include "core/text.h"

/* The NAME of NAME[:PORT], with any brackets. It is empty if the rest is not a port. */
static weir_text name_in(const char *authority)
{
    const char *bracket = authority[0] == '[' ? strchr(authority, ']') : NULL;
    const char *rest = bracket ? bracket + 1 : strchrnul(authority, ':');
    bool sound = !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    return (weir_text){authority, sound ? (size_t)(rest - authority) : 0};
}

static bool is_address(weir_text name)
{
    bool v6 = name.size > 2 && name.bytes[0] == '[';
    char text[INET6_ADDRSTRLEN];
    if (name.size >= sizeof text)
        return false;
    snprintf(text, sizeof text, "%.*s", (int)name.size - 2 * v6, name.bytes + v6);
    return inet_pton(v6 ? AF_INET6 : AF_INET, text, &(struct in6_addr){0}) == 1;
}

static bool is_listed(const weir_gate *self, weir_text name)
{
    for (size_t i = 0; name.size && i < self->names.count; i++)
        if (weir_text_is(name, self->names.items[i]))
            return true;
    return false;
}

/* A proxy may have changed the Host, so a listed name will do too. */
static bool is_own_origin(const weir_gate *self, const char *host, const char *origin)
{
    if (!weir_starts_with(origin, "http://") && !weir_starts_with(origin, "https://"))
        return false;
    const char *authority = strchr(origin, '/') + 2;
    return strcasecmp(authority, host) == 0 || is_listed(self, name_in(authority));
}

/* A site can point its own name at this address, and the browser then takes the console for part of
 * that site. It cannot do so with an address, or with a name that is not its own. */
bool weir_gate_check_site(const weir_gate *self, const char *host, const char *origin,
                          weir_error *err)
{
    if (!host)
        return weir_fail(err, "the request has no Host header");
    weir_text name = name_in(host);
    if (!is_address(name) && !weir_text_is(name, "localhost") && !is_listed(self, name)) {
        weir_fail(err, "this console does not answer to %s", weir_quote(weir_text_of(host)).text);
        return weir_error_hint(
            err, "use its IP address, or list the name in the cluster file's console { names }");
    }
    return !origin || is_own_origin(self, host, origin) ||
           weir_fail(err, "a page from %s may not ask this console",
                     weir_quote(weir_text_of(origin)).text);
}

static bool is_token(const weir_gate *self, const char *text)
{
    size_t size = strlen(self->token);
    return strlen(text) == size && CRYPTO_memcmp(text, self->token, size) == 0;
}

bool weir_gate_admits(const weir_gate *self, const char *authorization, const char *cookie)
{
    static const char scheme[] = "Bearer ";
    if (!self->token)
        return true;
    if (authorization && strncasecmp(authorization, scheme, strlen(scheme)) == 0)
        return is_token(self, authorization + strlen(scheme));
    return cookie && is_token(self, cookie);
}
