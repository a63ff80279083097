#include "node/adapters/module.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "core/system.h"
#include "node/adapters/built_in.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

const char *const weir_module_schemes[] = {"tcp",  "kafka", "pcap",     "postgresql", "sqlite",
                                           "snmp", "smtp",  "generate", NULL};

/* These need no library. */
static const struct {
    const char *scheme, *way;
    const void *adapter;
} built_in[] = {
    {"tcp", "input", &weir_tcp_input},
    {"tcp", "output", &weir_tcp_output},
    {"generate", "input", &weir_generate_input},
    {"generate", "output", NULL},
};

static char plugin_folder[PATH_MAX];

void weir_module_set_plugin_folder(const char *folder)
{
    snprintf(plugin_folder, sizeof plugin_folder, "%s", folder ? folder : "");
}

static bool is_known(const char *scheme)
{
    for (size_t i = 0; weir_module_schemes[i]; i++)
        if (strcmp(weir_module_schemes[i], scheme) == 0)
            return true;
    return false;
}

static bool fail_unknown(const char *scheme, const char *way, weir_error *err)
{
    if (strcmp(scheme, "link") == 0) {
        weir_fail(err, "a \"link:\" is only for an input of a group in a cluster file");
        return weir_error_hint(
            err, "pipe \"weir sub GROUP.QUERY\" in, or run the group with \"weir up\"");
    }
    weir_fail(err, "there is no \"%s:\" %s", scheme, way);
    weir_guess guess = {.typed = scheme};
    for (size_t i = 0; weir_module_schemes[i]; i++)
        if (strcmp(weir_module_schemes[i], scheme) != 0)
            weir_guess_offer(&guess, weir_module_schemes[i]);
    if (!weir_error_suggest(err, &guess))
        weir_error_hint(err, "give a path, or \"-\" and a pipe");
    return false;
}

static const char *locate_module(weir_arena *arena, const char *scheme, const char *way,
                                 weir_error *err)
{
    static const char *const folders[] = {"modules", "../lib/weir"}; /* as built, as installed */
    char program[PATH_MAX] = "";
    const char *beside =
        readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? dirname(program) : NULL;
    for (size_t i = 0; beside && i < WEIR_LENGTH(folders); i++) {
        const char *path = weir_arena_format(arena, "%s/%s/%s.so", beside, folders[i], scheme);
        if (access(path, F_OK) == 0)
            return path;
    }
    if (!is_known(scheme)) {
        fail_unknown(scheme, way, err);
        return NULL;
    }
    weir_fail(err, "the \"%s:\" %s is not installed", scheme, way);
    weir_error_hint(err, "run scripts/setup for its library, then build and install weir again");
    return NULL;
}

static const char *locate_plugin(weir_arena *arena, const char *name, weir_error *err)
{
    if (!*name || name[strspn(name, NAME_LETTERS)]) {
        weir_fail(err, "a plug-in's name has only small letters, digits and \"_\"");
        weir_error_hint(err, "write plugin:NAME for NAME.so in the plug-in folder");
        return NULL;
    }
    const char *path = weir_arena_format(arena, "%s/%s.so", plugin_folder, name);
    if (*plugin_folder && weir_path_is_inside(plugin_folder, path))
        return path;
    weir_fail(err, "there is no plug-in \"%s.so\" in \"%s\"", name, plugin_folder);
    weir_error_hint(err, "plug-ins load only from that folder: put it there");
    return NULL;
}

static void *open_library(const char *path, weir_error *err)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        weir_fail(err, "could not load an adapter: %s", dlerror());
    return library;
}

static const void *load(weir_arena *arena, const weir_uri *uri, const char *way, weir_error *err)
{
    bool plugin = strcmp(uri->scheme, "plugin") == 0;
    const char *name = plugin ? uri->path : uri->scheme;
    const char *path =
        plugin ? locate_plugin(arena, name, err) : locate_module(arena, name, way, err);
    void *library = path ? open_library(path, err) : NULL;
    if (!library)
        return NULL;
    /* Either kind of adapter starts with its version. */
    const uint32_t *version =
        dlsym(library, weir_arena_format(arena, "weir_%s_adapter_%s", way, name));
    if (version && *version == WEIR_ABI_VERSION)
        return version;
    if (version)
        weir_fail(err, "\"%s\" was built for version %u of weir.h, and this is version %d", path,
                  *version, WEIR_ABI_VERSION);
    else if (plugin)
        weir_fail(err, "\"%s\" has no %s adapter named \"%s\"", path, way, name);
    else
        fail_unknown(name, way, err);
    return NULL;
}

static const void *find(const weir_uri *uri, const char *way, weir_error *err)
{
    for (size_t i = 0; i < WEIR_LENGTH(built_in); i++) {
        if (strcmp(built_in[i].scheme, uri->scheme) != 0 || strcmp(built_in[i].way, way) != 0)
            continue;
        if (!built_in[i].adapter)
            fail_unknown(uri->scheme, way, err);
        return built_in[i].adapter;
    }
    weir_arena *arena = weir_arena_new();
    const void *adapter = load(arena, uri, way, err);
    weir_arena_destroy(&arena);
    return adapter;
}

const weir_input_adapter *weir_module_find_input(const weir_uri *uri, weir_error *err)
{
    const weir_input_adapter *found = find(uri, "input", err);
    if (!found || (found->open && found->read && found->close))
        return found;
    weir_fail(err, "an input adapter needs open, read and close");
    return NULL;
}

const weir_output_adapter *weir_module_find_output(const weir_uri *uri, weir_error *err)
{
    const weir_output_adapter *found = find(uri, "output", err);
    if (!found || (found->open && found->write && found->commit && found->close))
        return found;
    weir_fail(err, "an output adapter needs open, write, commit and close");
    return NULL;
}

const void *weir_module_find_symbol(const char *scheme, const char *name, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    const char *path = locate_module(arena, scheme, "adapter", err);
    void *library = path ? open_library(path, err) : NULL;
    const void *symbol = library ? dlsym(library, name) : NULL;
    if (library && !symbol)
        weir_fail(err, "\"%s\" has no \"%s\"", path, name);
    weir_arena_destroy(&arena);
    return symbol;
}
