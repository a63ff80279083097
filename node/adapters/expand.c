#include "node/adapters/expand.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "node/adapters/call.h"

bool weir_uri_is_pattern(const weir_endpoint *endpoint)
{
    struct stat status;
    return endpoint->file && !endpoint->follow && strpbrk(endpoint->file, "*?[{") &&
           lstat(endpoint->file, &status) != 0;
}

static bool add_matches(weir_arena *arena, const weir_endpoint *endpoint, weir_strings *out,
                        weir_error *err)
{
    glob_t found;
    bool matched = glob(endpoint->file, GLOB_BRACE, NULL, &found) == 0;
    for (size_t i = 0; matched && i < found.gl_pathc; i++) {
        weir_uri uri = endpoint->uri;
        uri.path = found.gl_pathv[i];
        WEIR_PUSH(arena, *out,
                  endpoint->facts ? weir_uri_text(arena, &uri)
                                  : weir_uri_with_path(arena, &uri, uri.path));
    }
    globfree(&found);
    return matched || weir_fail(err, "no file matches \"%s\"", endpoint->file);
}

static bool count_shares(const weir_endpoint *endpoint, uint32_t *count, weir_error *err)
{
    weir_call *call = weir_call_new(endpoint, err);
    if (!call)
        return false;
    bool counted = weir_call_prepare(call) && endpoint->input_plugin->split(&call->face, count);
    if (!counted) {
        bool passing = weir_call_may_pass(call);
        *err = call->error;
        weir_error_prefix(err, "%s", endpoint->name);
        if (passing)
            weir_error_hint(err,
                            "to plan without asking it, add shares=N, for N instances to read");
    }
    weir_call_destroy(&call);
    return counted;
}

bool weir_uri_expand(weir_arena *arena, const char *text, size_t instances, weir_strings *out,
                     weir_error *err)
{
    weir_endpoint endpoint;
    if (!weir_endpoint_for_input(arena, text, &endpoint, err))
        return false;
    if (weir_uri_is_pattern(&endpoint))
        return add_matches(arena, &endpoint, out, err);
    bool splits = endpoint.input_plugin && endpoint.input_plugin->split && !endpoint.common.share;
    uint32_t count =
        (uint32_t)(endpoint.common.shares ? endpoint.common.shares : (int64_t)instances);
    if (splits && !endpoint.common.shares && count > 1 && !count_shares(&endpoint, &count, err))
        return false;
    if (!splits || count <= 1) {
        WEIR_PUSH(arena, *out, text);
        return true;
    }
    const char *joint = !*endpoint.uri.query                   ? "?"
                        : strchr("?&", text[strlen(text) - 1]) ? ""
                                                               : "&";
    for (uint32_t share = 1; share <= count; share++)
        WEIR_PUSH(arena, *out,
                  weir_arena_format(arena, "%s%sshares=%u&share=%u", text, joint, count, share));
    return true;
}

bool weir_uri_is_share(const char *part, const char *text)
{
    size_t size = strlen(text);
    if (strncmp(part, text, size) != 0)
        return false;
    const char *rest = part + size;
    return !*rest || strncmp(rest + strspn(rest, "?&"), "shares=", strlen("shares=")) == 0;
}
