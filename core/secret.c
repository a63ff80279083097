#include "core/secret.h"

#include <stdio.h>

#include "core/cursor.h"

enum { LONGEST_URI = 4096, LONGEST_NAME = 128 };

bool weir_secret_is_likely(const char *name)
{
    static const char *const words[] = {"password", "passphrase", "secret",
                                        "key.pem",  "jaas",       "community"};
    /* These give only the place where the secret is kept. */
    const char *tail = strrchr(name, '_');
    if (tail && (strcasecmp(tail, "_file") == 0 || strcasecmp(tail, "_env") == 0))
        return false;
    for (size_t i = 0; i < WEIR_LENGTH(words); i++)
        if (strcasestr(name, words[i]))
            return true;
    return false;
}

static bool is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static bool starts_uri(weir_cursor cursor)
{
    return weir_cursor_run(&cursor, weir_is_letter).size && weir_cursor_take(&cursor, ':') &&
           weir_cursor_take(&cursor, '/');
}

/* The bytes that end the string around `at`. In a URI, the other kind of quote is only text. */
static const char *string_ends(weir_cursor near, const char *at)
{
    for (; at > near.at && !is_one_of(at[-1], "\r\n"); at--)
        if (is_one_of(at[-1], "\"'") && starts_uri((weir_cursor){at, near.end}))
            return at[-1] == '"' ? "\"\r\n" : "'\r\n";
    return "\"'\r\n";
}

bool weir_secret_covers(weir_text text, size_t offset)
{
    const char *at = text.bytes + offset, *from = at, *to = at;
    weir_cursor near = {at - WEIR_MIN(offset, (size_t)LONGEST_URI),
                        at + WEIR_MIN(text.size - offset, (size_t)LONGEST_URI)};
    const char *ends = string_ends(near, at);
    while (from > near.at && !is_one_of(from[-1], ends))
        from--;
    while (to < near.end && !is_one_of(*to, ends) && *to != '?')
        to++;

    const char *option = memrchr(from, '&', (size_t)(at - from));
    option = option ? option : memchr(from, '?', (size_t)(at - from));
    const char *equals = option ? memchr(option, '=', (size_t)(at - option)) : NULL;
    if (equals) {
        char name[LONGEST_NAME];
        snprintf(name, sizeof name, "%.*s", (int)(equals - option), option);
        return *at != '&' && !is_one_of(*at, ends) && weir_secret_is_likely(name);
    }
    const char *user = memmem(from, (size_t)(at - from), "://", 3);
    return user && memchr(user + 1, ':', (size_t)(at - user - 1)) && to > at &&
           memchr(at + 1, '@', (size_t)(to - at - 1));
}
