#include "cli/run/preflight.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "node/adapters/vet.h"
#include "node/taps/partition.h"

/* A file that the run uses. */
typedef struct {
    const char *path; /* NULL for standard input or output */
    const char *role; /* such as `the input of "readings"` */
    bool written;
    bool database; /* which has room for many tables */
    struct stat status;
} use;

typedef struct {
    weir_endpoint endpoint;
    const char *role;
} plugin_use;

typedef struct {
    weir_arena *arena;
    WEIR_LIST(use) uses;
    WEIR_LIST(plugin_use) plugins;
    weir_strings created; /* only so that they have an inode to compare */
} survey;

static const char *name_of(const survey *self, const use *file)
{
    if (file->path)
        return weir_arena_format(self->arena, "\"%s\"", file->path);
    return file->written ? "standard output" : "standard input";
}

static bool clash(const use *a, const use *b)
{
    if (!a->path && !b->path && a->written == b->written)
        return true;
    if (a->status.st_dev != b->status.st_dev || a->status.st_ino != b->status.st_ino ||
        (a->database && b->database))
        return false;
    /* Two may read one file, but not one pipe. Devices such as /dev/null are shared freely. */
    return S_ISFIFO(a->status.st_mode) ||
           (S_ISREG(a->status.st_mode) && (a->written || b->written));
}

static bool create(survey *self, const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    close(fd);
    char *target = realpath(path, NULL); /* The path may be a link that led nowhere. */
    WEIR_PUSH(self->arena, self->created, weir_arena_string(self->arena, target ? target : path));
    free(target);
    return true;
}

/* If it returns false, errno says why. */
static bool examine(survey *self, use *file)
{
    if (!file->path)
        return fstat(file->written ? STDOUT_FILENO : STDIN_FILENO, &file->status) == 0;
    bool missing = stat(file->path, &file->status) != 0;
    if (missing && (errno != ENOENT || !file->written || !create(self, file->path) ||
                    stat(file->path, &file->status) != 0))
        return false;
    errno = EISDIR;
    return !S_ISDIR(file->status.st_mode) && access(file->path, file->written ? W_OK : R_OK) == 0;
}

static const use *add_use(survey *self, use file, weir_error *err)
{
    const char *name = name_of(self, &file);
    if (!examine(self, &file)) {
        bool folder = errno == EISDIR && !file.written;
        weir_fail_errno(err, "could not %s %s, %s", file.written ? "write" : "read", name,
                        file.role);
        if (folder)
            weir_error_hint(err, "to read the files in it, give a glob such as '%s/*.csv'",
                            file.path);
        return NULL;
    }
    for (size_t i = 0; i < self->uses.count; i++) {
        const use *other = &self->uses.items[i];
        if (!clash(other, &file))
            continue;
        const char *other_name = name_of(self, other);
        bool alias = strcmp(name, other_name) != 0;
        weir_fail(err, "%s cannot be %s: it is also %s%s%s", name, file.role, other->role,
                  alias ? ", as " : "", alias ? other_name : "");
        weir_error_hint(err, "give each a file of its own");
        return NULL;
    }
    WEIR_PUSH(self->arena, self->uses, file);
    return &self->uses.items[self->uses.count - 1];
}

static bool add_plugin(survey *self, const weir_endpoint *endpoint, const char *role,
                       weir_error *err)
{
    const char *identity = weir_uri_identity(self->arena, endpoint);
    for (size_t i = 0; i < self->plugins.count; i++) {
        const plugin_use *other = &self->plugins.items[i];
        if (strcmp(identity, weir_uri_identity(self->arena, &other->endpoint)) == 0 &&
            weir_uri_clash(endpoint, &other->endpoint))
            return weir_fail(err, "\"%s\" cannot be %s: it is also %s", identity, role,
                             other->role);
    }
    WEIR_PUSH(self->arena, self->plugins, (plugin_use){*endpoint, role});
    use file = {.path = endpoint->file,
                .role = role,
                .written = endpoint->output_plugin != NULL,
                .database = weir_options_find(&endpoint->options, "table") != NULL};
    return !endpoint->file || endpoint->follow || add_use(self, file, err);
}

/* It comes after the outputs have been created, so that a glob shows whether it would match one. */
static bool check_followed(survey *self, const plugin_use *followed, weir_error *err)
{
    const char *path = followed->endpoint.file;
    const char *folder = dirname(weir_arena_string(self->arena, path));
    if (!strpbrk(folder, "*?[{") && access(folder, X_OK) != 0)
        return weir_fail_errno(err, "could not follow \"%s\", %s", path, followed->role);
    glob_t found = {0};
    glob(path, GLOB_BRACE | GLOB_MARK, NULL, &found);
    bool sound = true;
    for (size_t i = 0; sound && i < found.gl_pathc; i++) {
        const char *match = weir_arena_string(self->arena, found.gl_pathv[i]);
        if (match[strlen(match) - 1] != '/' || !strpbrk(path, "*?[{"))
            sound = add_use(self, (use){.path = match, .role = followed->role}, err);
    }
    globfree(&found);
    return sound;
}

static bool check_contents(const weir_endpoint *endpoint, const weir_input *input, const use *file,
                           weir_error *err)
{
    if (!S_ISREG(file->status.st_mode))
        return weir_uri_check_reading(endpoint, input, err);
    off_t start = file->path ? 0 : lseek(STDIN_FILENO, 0, SEEK_CUR);
    bool sound = weir_partition_probe(endpoint, input, err);
    if (!file->path)
        lseek(STDIN_FILENO, start, SEEK_SET);
    return sound;
}

static bool check_input(survey *self, const weir_endpoint *endpoint, const weir_input *input,
                        const char *role, weir_error *err)
{
    if (endpoint->input_plugin)
        return weir_uri_check_reading(endpoint, input, err) &&
               add_plugin(self, endpoint, role, err);
    const use *file = add_use(self, (use){.path = endpoint->file, .role = role}, err);
    return file && check_contents(endpoint, input, file, err);
}

static bool check_inputs(survey *self, const weir_group *group, weir_error *err)
{
    size_t count;
    const weir_input *inputs = weir_plan_inputs(group->plan, &count);
    for (size_t i = 0; i < count; i++) {
        const char *role = weir_arena_format(self->arena, "the input of \"%s\"", inputs[i].name);
        for (size_t p = 0; p < group->uris[i].count; p++) {
            weir_endpoint endpoint;
            if (!weir_endpoint_for_input(self->arena, group->uris[i].items[p], &endpoint, err))
                return false;
            if (!check_input(self, &endpoint, &inputs[i], role, err))
                return false;
        }
    }
    return true;
}

static bool check_output(survey *self, const weir_query *query, const char *uri, weir_error *err)
{
    weir_endpoint endpoint;
    if (!weir_endpoint_for_output(self->arena, uri, &endpoint, err) ||
        !weir_uri_check_writing(&endpoint, query->schema, err))
        return false;
    const char *role = weir_arena_format(self->arena, "the output of \"%s\"", query->name);
    if (endpoint.output_plugin)
        return add_plugin(self, &endpoint, role, err);
    return add_use(self, (use){.path = endpoint.uri.path, .role = role, .written = true}, err);
}

static bool check_outputs(survey *self, const weir_group *group, const char *rejects,
                          weir_error *err)
{
    size_t count;
    const weir_query *queries = weir_plan_queries(group->plan, &count);
    for (size_t i = 0; i < group->job.output_count; i++) {
        weir_strings uris = weir_group_output_uris(group, i);
        for (size_t u = 0; u < uris.count; u++)
            if (!check_output(self, &queries[group->job.outputs[i].query], uris.items[u], err))
                return false;
    }
    if (!rejects)
        return true;
    const char *path = strcmp(rejects, "-") == 0 ? NULL : rejects;
    return add_use(self, (use){.path = path, .role = "the rejects file", .written = true}, err);
}

bool weir_preflight(const weir_group *group, const weir_strings *parameter_files,
                    const char *rejects, weir_error *err)
{
    survey self = {.arena = weir_arena_new()};
    bool sound = add_use(&self, (use){.path = group->spec->cql.name, .role = "the CQL file"}, err);
    for (size_t i = 0; sound && i < parameter_files->count; i++)
        sound = add_use(&self, (use){.path = parameter_files->items[i], .role = "a parameter file"},
                        err);
    sound = sound && check_inputs(&self, group, err) && check_outputs(&self, group, rejects, err);
    for (size_t i = 0; sound && i < self.plugins.count; i++)
        if (self.plugins.items[i].endpoint.follow)
            sound = check_followed(&self, &self.plugins.items[i], err);
    for (size_t i = 0; i < self.created.count; i++)
        unlink(self.created.items[i]);
    weir_arena_destroy(&self.arena);
    return sound;
}
