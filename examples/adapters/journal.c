/* An input that is a source of changes: it follows the journal of a made-up database.
 *
 *     begin|1772359200
 *     insert|1|north|5
 *     update|2|south|8
 *     commit
 *
 *     REGISTER TABLE orders (id INT, shop VARCHAR, qty INT, PRIMARY KEY (id));
 *     weir run orders.cql -i 'orders=plugin:journal?path=shop.journal' --state state
 *
 * `begin` has the time of the commit, in seconds. A change has its table's declared columns, in
 * their order, and an empty one is NULL. The position is an offset in the file. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir.h>

enum { STEP_LINES = 1000, IDLE_MS = 20 };
#define SECOND_NS INT64_C(1000000000)

typedef struct {
    const char *path, *receipt;
} journal_settings;

static const weir_setting settings[] = {
    {.name = "path",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(journal_settings, path),
     .required = true,
     .help = "the journal"},
    {.name = "receipt",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(journal_settings, receipt),
     .help = "a file that is told how many of its bytes are no longer needed"},
    {0},
};

static const char *const operations[] = {
    [WEIR_ROW_INSERT] = "insert",           [WEIR_ROW_UPDATE] = "update",
    [WEIR_ROW_DELETE] = "delete",           [WEIR_ROW_UPSERT] = "upsert",
    [WEIR_ROW_EXTERMINATE] = "exterminate", [WEIR_ROW_TRUNCATE] = "truncate",
    [WEIR_ROW_REPLACE] = "replace",
};

typedef struct {
    FILE *file;
    int64_t offset;
    char *line;
    size_t capacity;
    weir_attribute *attributes;
    weir_datum *values;
} journal;

static bool has_transactions(const void *given)
{
    (void)given;
    return true;
}

static bool open_journal(weir_adapter_call *call, weir_feed *feed)
{
    const char *path = ((const journal_settings *)call->settings)->path;
    size_t width = feed->heading.count;
    journal *self = call->state = calloc(1, sizeof *self);
    if (!self || !(self->attributes = calloc(width, sizeof *self->attributes)) ||
        !(self->values = calloc(width, sizeof *self->values)) || !(self->file = fopen(path, "re")))
        return call->retry(call, "could not open \"%s\": %m", path);
    if (feed->position.size == sizeof self->offset)
        memcpy(&self->offset, feed->position.bytes, sizeof self->offset);
    /* To go on past changes that are gone would leave the copy wrong for good. */
    if (fseeko(self->file, 0, SEEK_END) != 0 || ftello(self->file) < self->offset)
        return call->fail(call, "\"%s\" is shorter than what has been read of it", path);
    /* As text, so that Weir converts each value to its declared type. */
    for (size_t c = 0; c < width; c++)
        self->attributes[c] =
            (weir_attribute){feed->heading.attributes[c].name, .kind = WEIR_KIND_VARCHAR};
    feed->join(feed, 0, call->name);
    feed->describe(feed, 0, (weir_heading){self->attributes, width});
    return true;
}

static bool starts_with(const char *line, const char *word)
{
    return strcspn(line, "|\n") == strlen(word) && strncmp(line, word, strlen(word)) == 0;
}

static bool give_change(journal *self, weir_feed *feed, weir_row_op op)
{
    const char *at = self->line + strlen(operations[op]);
    for (size_t c = 0; c < feed->heading.count; c++) {
        if (*at++ != '|')
            return false;
        size_t size = strcspn(at, "|\n");
        self->values[c] = (weir_datum){.string = {at, size}, .null = size == 0};
        at += size;
    }
    if (*at == '\n')
        feed->row(feed, 0, op, self->values);
    return *at == '\n';
}

static bool give_line(journal *self, weir_feed *feed)
{
    if (starts_with(self->line, "commit")) {
        feed->commit(feed, 0);
        return true;
    }
    if (strncmp(self->line, "begin|", 6) == 0) {
        char *end;
        int64_t seconds = strtoll(self->line + 6, &end, 10);
        if (*end != '\n' || seconds < 0 || seconds > INT64_MAX / SECOND_NS)
            return false;
        feed->begin(feed, 0, seconds * SECOND_NS);
        return true;
    }
    for (size_t op = 0; op < sizeof operations / sizeof *operations; op++)
        if (starts_with(self->line, operations[op]))
            return give_change(self, feed, (weir_row_op)op);
    return false;
}

static bool read_journal(weir_adapter_call *call, weir_feed *feed)
{
    journal *self = call->state;
    if (fseeko(self->file, self->offset, SEEK_SET) != 0)
        return call->retry(call, "could not read the journal: %m");
    int lines = 0;
    for (; lines < STEP_LINES; lines++) {
        ssize_t size = getline(&self->line, &self->capacity, self->file);
        if (size <= 0 || self->line[size - 1] != '\n')
            break;
        if (!give_line(self, feed))
            feed->reject(feed, 0, "it is not a line of a journal",
                         (weir_string){self->line, (size_t)size - 1});
        self->offset += size;
    }
    if (ferror(self->file))
        return call->retry(call, "could not read the journal: %m");
    if (lines == 0)
        return call->wait(call, -1, 0, IDLE_MS) != WEIR_WAIT_INTERRUPTED;
    /* Inside a transaction too, so that one of any size passes. */
    feed->mark(feed, &self->offset, sizeof self->offset);
    return true;
}

static bool release_journal(weir_adapter_call *call, weir_string position)
{
    const char *path = ((const journal_settings *)call->settings)->receipt;
    int64_t offset;
    if (!path || position.size != sizeof offset)
        return true;
    memcpy(&offset, position.bytes, sizeof offset);
    FILE *receipt = fopen(path, "we");
    if (receipt)
        fprintf(receipt, "%" PRId64 "\n", offset);
    return (receipt && fclose(receipt) == 0) ||
           call->retry(call, "could not write \"%s\": %m", path);
}

static void close_journal(weir_adapter_call *call)
{
    journal *self = call->state;
    if (!self)
        return;
    if (self->file)
        fclose(self->file);
    free(self->line);
    free(self->attributes);
    free(self->values);
    free(self);
}

WEIR_INPUT_ADAPTER(journal) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "plugin:journal?path=PATH",
              .summary = "follows a journal of transactions",
              .guarantee = WEIR_GUARANTEE_EXACTLY_ONCE,
              .settings = settings,
              .settings_size = sizeof(journal_settings),
              .local = true},
    .has_transactions = has_transactions,
    .open = open_journal,
    .read = read_journal,
    .release = release_journal,
    .close = close_journal,
};
