#include "cli/console/token.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "coordination/folder.h"
#include "coordination/registry/json.h"
#include "core/system.h"
#include "core/text.h"

#define TOKEN_PATH "%s/console.token"
/* Those that need no escape in a URL, a header or a cookie. */
#define TOKEN_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_."
enum { LEAST_BYTES = 16, MOST_BYTES = 1024 };

const char *weir_token_new(weir_arena *arena)
{
    return weir_arena_format(arena, "%016" PRIx64 "%016" PRIx64, weir_random(), weir_random());
}

bool weir_token_generate(const char *keys_folder, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    const char *path = weir_arena_format(arena, TOKEN_PATH, keys_folder);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && dprintf(fd, "%s\n", weir_token_new(arena)) > 0 && fsync(fd) == 0) ||
              weir_fail_errno(err, "could not write \"%s\"", path);
    if (fd >= 0)
        close(fd);
    weir_arena_destroy(&arena);
    return ok;
}

static const char *read_line(weir_arena *arena, const char *path, weir_error *err)
{
    weir_text text;
    if (!weir_read_small_file(arena, path, MOST_BYTES, &text, err))
        return NULL;
    text = weir_text_trim(text);
    return weir_arena_text(arena, text.bytes, text.size);
}

/* A digest, so that the token tells nothing of the key. */
static const char *derive(weir_arena *arena, const char *keys_folder, weir_error *err)
{
    const char *key =
        read_line(arena, weir_arena_format(arena, "%s/node.secret", keys_folder), err);
    if (!key)
        return NULL;
    json_t *seed = json_pack("[so]", "console", weir_json_exact(key));
    char *token = weir_arena_string(arena, weir_json_digest(arena, seed));
    json_decref(seed);
    size_t size = 0;
    for (const char *at = token; *at; at++)
        if (strchr(TOKEN_LETTERS, *at))
            token[size++] = *at;
    token[size] = '\0';
    return token;
}

const char *weir_token_load(weir_arena *arena, const char *keys_folder, weir_error *err)
{
    const char *path = weir_arena_format(arena, TOKEN_PATH, keys_folder);
    if (access(path, F_OK) != 0)
        return derive(arena, keys_folder, err);
    const char *token = read_line(arena, path, err);
    if (!token || (strlen(token) >= LEAST_BYTES && !token[strspn(token, TOKEN_LETTERS)]))
        return token;
    weir_fail(err, "\"%s\" does not hold a token", path);
    weir_error_hint(err, "that is %d or more letters, digits, dots, hyphens and underscores",
                    LEAST_BYTES);
    return NULL;
}
