#include "node/adapters/secret.h"

#include <stdlib.h>
#include <string.h>

#include "coordination/folder.h"

enum { LONGEST_SECRET = 64 << 10 };

weir_secret weir_secret_of(weir_arena *arena, const char *option, const char *value)
{
    const char *tail = strrchr(option, '_');
    weir_secret_source source = !tail                            ? WEIR_SECRET_LITERAL
                                : strcasecmp(tail, "_file") == 0 ? WEIR_SECRET_FILE
                                : strcasecmp(tail, "_env") == 0  ? WEIR_SECRET_ENV
                                                                 : WEIR_SECRET_LITERAL;
    if (source != WEIR_SECRET_LITERAL)
        option = weir_arena_text(arena, option, (size_t)(tail - option));
    return (weir_secret){option, source, value};
}

const char *weir_secret_read(weir_arena *arena, const weir_secret *secret, weir_error *err)
{
    weir_text text;
    switch (secret->source) {
    case WEIR_SECRET_LITERAL:
        return secret->given;
    case WEIR_SECRET_ENV:
        if ((text.bytes = getenv(secret->given)))
            return weir_arena_format(arena, "%s", text.bytes);
        weir_fail(err, "%s_env names \"%s\", which is not set", secret->name, secret->given);
        weir_error_hint(err, "in a cluster, set it where each host's manager is started");
        return NULL;
    case WEIR_SECRET_FILE:
        if (!weir_read_small_file(arena, secret->given, LONGEST_SECRET, &text, err)) {
            weir_error_prefix(err, "%s_file", secret->name);
            return NULL;
        }
        text.size -= text.size && text.bytes[text.size - 1] == '\n';
        text.size -= text.size && text.bytes[text.size - 1] == '\r';
        return weir_arena_text(arena, text.bytes, text.size);
    }
    WEIR_UNREACHABLE();
}

void weir_secret_blot(char *text, const char *secret)
{
    size_t size = strlen(secret), stars = WEIR_MIN(size, 3);
    for (char *at = text; size && (at = strstr(at, secret)); at += stars) {
        memset(at, '*', stars);
        memmove(at + stars, at + size, strlen(at + size) + 1);
    }
}
