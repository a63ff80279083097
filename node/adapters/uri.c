#include "node/adapters/uri.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* These need no `//`. Before any other colon is just part of a file's name. */
static const char *const bare_schemes[] = {"file", "link", "pcap", "sqlite", "generate", "plugin"};

static size_t scheme_size(const char *text)
{
    size_t size = strspn(text, LETTERS "0123456789+");
    if (size == 0 || text[size] != ':')
        return 0;
    for (size_t i = 0; i < WEIR_LENGTH(bare_schemes); i++)
        if (strlen(bare_schemes[i]) == size && strncmp(bare_schemes[i], text, size) == 0)
            return size;
    return strncmp(text + size, "://", 3) == 0 ? size : 0;
}

/* Only a file's path has a use for `?`. */
static const char *find_query(const char *text, bool file)
{
    for (;; text++) {
        text = strchrnul(text, '?');
        if (!*text || !file)
            return text;
        size_t size = strspn(text + 1, LETTERS "_");
        if (size && text[1 + size] == '=')
            return text;
    }
}

/* A `%` that starts no escape stands for itself, and so does `%00`. */
static const char *unescape(weir_arena *arena, const char *from, const char *to)
{
    char *text = weir_arena_text(arena, from, (size_t)(to - from)), *out = text;
    for (const char *at = text; *at;) {
        long byte = 0;
        if (at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]))
            byte = strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
        *out++ = (char)(byte ? byte : *at);
        at += byte ? 3 : 1;
    }
    *out = '\0';
    return text;
}

static bool parse_options(weir_arena *arena, weir_uri *uri, weir_error *err)
{
    for (const char *at = uri->query; *at && at[1];) {
        const char *name = at + 1, *equals = strchrnul(name, '=');
        at = strchrnul(name, '&');
        if (equals >= at) {
            /* It may be the rest of a password that has an `&` in it. */
            if (strcmp(uri->scheme, "file") == 0)
                weir_fail(err, "the option \"%.*s\" has no value", (int)(at - name), name);
            else
                weir_fail(err, "an option of a \"%s:\" URI has no value", uri->scheme);
            return weir_error_hint(err, "write options as ?name=value&name=value, and any ? or & "
                                        "in a value as %%3F or %%26");
        }
        WEIR_PUSH(
            arena, uri->options,
            (weir_uri_option){unescape(arena, name, equals), unescape(arena, equals + 1, at)});
    }
    return true;
}

/* Returns what follows `USER:PASSWORD@`. The password may hold an `@` or a `/`. */
static const char *take_user(weir_arena *arena, weir_uri *uri, const char *from, const char *to)
{
    const char *at = memrchr(from, '@', (size_t)(to - from));
    if (!at)
        return from;
    const char *colon = memchr(from, ':', (size_t)(at - from));
    if (from < (colon ? colon : at))
        WEIR_PUSH(arena, uri->options,
                  (weir_uri_option){"user", unescape(arena, from, colon ? colon : at)});
    if (colon)
        WEIR_PUSH(arena, uri->options,
                  (weir_uri_option){"password", unescape(arena, colon + 1, at)});
    return at + 1;
}

/* With an `@` after it, such a HOST:PORT?QUERY is USER:PASSWORD@, with a `?` in the password. */
static bool has_odd_port(const char *address)
{
    const char *colon = address + strcspn(address, ":/[?");
    return *colon == ':' && !strchr(",/?", colon[1 + strspn(colon + 1, "0123456789")]);
}

bool weir_uri_parse(weir_arena *arena, const char *text, weir_uri *out, weir_error *err)
{
    size_t size = scheme_size(text);
    const char *scheme = size ? weir_arena_text(arena, text, size) : "file";
    bool file = strcmp(scheme, "file") == 0;
    const char *path = size ? text + size + 1 : text, *query = find_query(path, file);
    *out = (weir_uri){
        .scheme = strcmp(scheme, "postgres") == 0 ? "postgresql" : scheme,
        .query = weir_arena_text(arena, query, strlen(query)),
        .slashes = size && strncmp(path, "//", 2) == 0,
    };
    if (out->slashes)
        path += 2;
    if (out->slashes && !file && *path != '/')
        path = take_user(arena, out, path, query);
    if (out->slashes && !file && has_odd_port(path) && strchr(query, '@')) {
        weir_fail(err, "the port of a \"%s:\" URI is not a number", out->scheme);
        return weir_error_hint(err, "write any ? in a password as %%3F");
    }
    if (size)
        out->path = unescape(arena, path, query);
    else if (query != path + 1 || *path != '-')
        out->path = weir_arena_text(arena, path, (size_t)(query - path));
    if (file && out->path && !*out->path)
        return weir_fail(err, "\"%s\" names no file", text);
    return parse_options(arena, out, err);
}

const char *weir_uri_with_path(weir_arena *arena, const weir_uri *uri, const char *path)
{
    if (!strpbrk(path, "?:") && strcmp(path, "-") != 0)
        return weir_arena_format(arena, "%s%s", path, uri->query);
    char *escaped = weir_arena_alloc(arena, 3 * strlen(path) + 1), *out = escaped;
    for (const char *at = path; *at; at++) {
        bool special = *at == '?' || *at == '%' || (at == path + 1 && *at == '/');
        out += snprintf(out, 4, special ? "%%%02X" : "%c", *at);
    }
    return weir_arena_format(arena, "file:%s%s", escaped, uri->query);
}

static void escape(weir_buffer *out, const char *text, const char *special)
{
    for (; *text; text++)
        weir_buffer_print(out, strchr(special, *text) ? "%%%02X" : "%c", *text);
}

const char *weir_uri_text(weir_arena *arena, const weir_uri *uri)
{
    weir_buffer out = {0};
    weir_buffer_print(&out, "%s:%s", uri->scheme, uri->slashes ? "//" : "");
    bool confusing = !uri->slashes && strncmp(uri->path, "//", 2) == 0;
    size_t start = out.size;
    escape(&out, uri->path, confusing ? "%?@/" : "%?@");
    bool odd = uri->slashes && has_odd_port(weir_buffer_string(&out) + start);
    for (size_t i = 0; i < uri->options.count; i++) {
        weir_buffer_append(&out, i ? "&" : "?", 1);
        escape(&out, uri->options.items[i].name, odd ? "%&=@" : "%&=");
        weir_buffer_append(&out, "=", 1);
        escape(&out, uri->options.items[i].value, odd ? "%&@" : "%&");
    }
    const char *text = weir_arena_text(arena, out.bytes, out.size);
    weir_buffer_free(&out);
    return text;
}

const char *weir_uri_fill(weir_arena *arena, const char *text, const char *mark, const char *value)
{
    const char *filled = "";
    for (const char *at; (at = strstr(text, mark)); text = at + strlen(mark))
        filled = weir_arena_format(arena, "%s%.*s%s", filled, (int)(at - text), text, value);
    return weir_arena_format(arena, "%s%s", filled, text);
}

const char *weir_uri_option_of(const weir_uri *uri, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; i < uri->options.count; i++)
        if (strcasecmp(uri->options.items[i].name, name) == 0)
            value = uri->options.items[i].value;
    return value;
}
