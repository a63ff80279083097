/* weir.h: Weir's public interface. It needs only the C standard library.
 *
 *   1. Values
 *   2. Scalar functions
 *   3. Stream functions
 *   4. Dispatchers
 *   5. Clients, which link with -lweir
 *   6. Adapters
 *   7. Handlers of changes
 *
 * Within one WEIR_ABI_VERSION, a structure that Weir fills may gain members at its end, and nothing
 * else changes. */
#ifndef WEIR_H
#define WEIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_ABI_VERSION 1

/* ---- 1. Values ------------------------------------------------------------------------------- */

/* The types of the language, each with the member of weir_datum that holds it. */
typedef enum {
    WEIR_KIND_BOOLEAN = 1, /* integer: 0 or 1 */
    WEIR_KIND_TINYINT,     /* integer */
    WEIR_KIND_SMALLINT,    /* integer */
    WEIR_KIND_INT,         /* integer */
    WEIR_KIND_BIGINT,      /* integer */
    WEIR_KIND_DOUBLE,      /* real */
    WEIR_KIND_DECIMAL,     /* decimal: the value times ten to its scale */
    WEIR_KIND_VARCHAR,     /* string */
    WEIR_KIND_DATE,        /* integer: days since 1970 */
    WEIR_KIND_TIME,        /* integer: nanoseconds since midnight */
    WEIR_KIND_TIMESTAMP,   /* integer: nanoseconds since 1970 in UTC */
    WEIR_KIND_INTERVAL     /* integer: nanoseconds */
} weir_kind;

__extension__ typedef __int128 weir_decimal;

/* UTF-8, with no NUL at the end. */
typedef struct {
    const char *bytes;
    size_t size;
} weir_string;

/* One value. */
typedef struct {
    union {
        int64_t integer;
        double real;
        weir_decimal decimal;
        weir_string string;
    };
    bool null;
} weir_datum;

/* A column of values. The value under a NULL means nothing. */
typedef struct {
    union {
        void *values;
        int64_t *integers;
        double *reals;
        weir_decimal *decimals;
        weir_string *strings;
    };
    uint8_t *nulls; /* 1 for each NULL, else 0 */
} weir_vector;

/* The name and type of a column. An argument or a constant has an empty name. */
typedef struct {
    const char *name;
    weir_kind kind;
    uint8_t precision, scale; /* DECIMAL */
    uint32_t length;          /* VARCHAR: the most characters, or 0 for any number */
} weir_attribute;

typedef struct {
    const weir_attribute *attributes;
    size_t count;
} weir_heading;

#ifdef __cplusplus
#define WEIR_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define WEIR_EXPORT __attribute__((visibility("default")))
#endif

/* ---- 2. Scalar functions --------------------------------------------------------------------- */

/* One call, on `count` rows. Nothing in it may be kept afterwards. */
typedef struct weir_scalar_call weir_scalar_call;
struct weir_scalar_call {
    size_t count;
    weir_heading arg_types;  /* as REGISTER FUNCTION declares them */
    const weir_vector *args; /* read only */
    weir_attribute result_type;
    /* It starts as zeros, and NULL wherever an argument is. The function may change both. A string
     * lies in an argument, in memory from `allocate`, or in a constant. */
    weir_vector result;

    /* Memory for strings, which Weir frees. It never fails. */
    char *(*allocate)(weir_scalar_call *call, size_t size);
    /* Makes a result NULL, and has that counted and logged. `what` is a string constant. */
    void (*fault)(weir_scalar_call *call, size_t row, const char *what);
};

#define WEIR_MOST_ARGS 16

/* Each result must depend on its own row alone. `run` may be called on several threads at once. */
typedef struct {
    uint32_t abi_version;           /* WEIR_ABI_VERSION */
    weir_kind args[WEIR_MOST_ARGS]; /* REGISTER FUNCTION must declare the same */
    weir_kind result;
    void (*run)(weir_scalar_call *call);
} weir_scalar_function;

/* WEIR_SCALAR_FUNCTION(name) = {...}; with the name in lower case. */
#define WEIR_SCALAR_FUNCTION(name) \
    WEIR_EXPORT const weir_scalar_function weir_scalar_function_##name

/* ---- 3. Stream functions --------------------------------------------------------------------- */

#define WEIR_NEVER INT64_MAX

/* One running copy of `function[constants](inputs)`. It belongs to one thread. */
typedef struct weir_stream_call weir_stream_call;

/* The tuples that one input has at one instant: rows `from` up to, but not including, `to`. They
 * are read only, and last until the function returns. */
typedef struct {
    const weir_vector *columns;
    size_t from, to;
} weir_tuples;

struct weir_stream_call {
    weir_heading constant_types;
    const weir_datum *constants;
    const weir_heading *inputs;
    size_t input_count;
    weir_heading output; /* as RETURNS declares it */

    void *state; /* the function's own */
    int64_t now; /* the time of this instant, wake-up or advance */
    bool ended;  /* in the last advance: the inputs are finite, and `now` is their end */

    /* Refuses the query in `start`, and fails the group anywhere else, once the function has
     * returned. The first failure is the one that is shown. */
    void (*fail)(weir_stream_call *call, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /* The nanoseconds in a constant such as '10 minutes', or 90 for seconds. If it is not a
     * duration, this fails as above and gives 0. */
    int64_t (*duration)(weir_stream_call *call, size_t constant);
    /* In `start`: adds a column to an input's key. Tuples with different keys may then go to
     * different copies, so they must not affect each other. All inputs need keys of the same types.
     * With no key, one copy gets every tuple. */
    void (*declare_key)(weir_stream_call *call, size_t input, size_t column);

    /* Copies one value for each column of the output. `time` is `now`; a function that has
     * `advance` may give any time from its last tuple's to `now` that is past its heartbeat. */
    void (*emit)(weir_stream_call *call, int64_t time, const weir_datum *values);
    /* For a function that has `advance`: no tuple at or before `time` will follow. */
    void (*heartbeat)(weir_stream_call *call, int64_t time);
    /* Sets the time of the one wake-up, or WEIR_NEVER. It is after `now`, or is `now` in `instant`.
     * Weir saves and restores it. */
    void (*wake_at)(weir_stream_call *call, int64_t time);

    /* Zeroed memory that counts against the group's budget. It never fails, and what has not been
     * released is freed after `stop`. `size` is what was asked for. */
    void *(*allocate)(weir_stream_call *call, size_t size);
    void (*release)(weir_stream_call *call, void *memory, size_t size);
    /* Counts memory that came from elsewhere, or gives it back if negative. */
    void (*charge)(weir_stream_call *call, ptrdiff_t bytes);

    /* In `save`: appends to the saved state. */
    void (*write)(weir_stream_call *call, const void *bytes, size_t size);
};

/* What a function emits must depend only on its constants and its tuples. `wake`, `advance` and
 * `stop` may be NULL, and so may both `save` and `restore` if it remembers nothing. */
typedef struct {
    uint32_t abi_version; /* WEIR_ABI_VERSION */
    /* Checks the constants and columns, declares the key and makes an empty state. It is also
     * called, with only `stop` after it, when a query is checked. */
    void (*start)(weir_stream_call *call);
    /* An instant, whole: one weir_tuples for each input, of which some may be empty. */
    void (*instant)(weir_stream_call *call, const weir_tuples *inputs);
    /* The time given to `wake_at` has come, and any instant at that time has been seen. There are
     * no wake-ups past the end of a finite input. */
    void (*wake)(weir_stream_call *call);
    /* No more tuples will come at or before `now`. When this is called depends on timing, which
     * must not change what is emitted. A function that has it sends its own heartbeats, and so can
     * emit tuples late; without it, the output's time follows the inputs'. */
    void (*advance)(weir_stream_call *call);
    void (*save)(weir_stream_call *call);
    /* Follows `start`, with all that `save` wrote. The bytes are not aligned. */
    void (*restore)(weir_stream_call *call, const void *bytes, size_t size);
    /* Follows every `start`, even one that failed. */
    void (*stop)(weir_stream_call *call);
} weir_stream_function;

/* WEIR_STREAM_FUNCTION(name) = {...}; with the name in lower case. */
#define WEIR_STREAM_FUNCTION(name) \
    WEIR_EXPORT const weir_stream_function weir_stream_function_##name

/* ---- 4. Dispatchers -------------------------------------------------------------------------- */

/* One call, on `count` tuples. Nothing in it may be kept afterwards. */
typedef struct {
    size_t count;
    weir_heading heading;
    const weir_vector *columns; /* read only; a column with no NULL may have no `nulls` */
    uint32_t target_count;
    /* Where each tuple goes, from 1 to `target_count`. They start as 0, which rejects the tuple. */
    uint32_t *targets;
    const char *failure; /* set it, to a string constant, to fail whatever is dispatching */
} weir_dispatch_call;

/* Each target must depend on its own tuple alone. `run` may be called on several threads at once,
 * and is first called with no tuples, so that it can refuse the columns. */
typedef struct {
    uint32_t abi_version; /* WEIR_ABI_VERSION */
    void (*run)(weir_dispatch_call *call);
} weir_dispatch_function;

/* WEIR_DISPATCH_FUNCTION = {...}; once in a library for `dispatch = "custom(library.so)"`. */
#define WEIR_DISPATCH_FUNCTION WEIR_EXPORT const weir_dispatch_function weir_dispatch_function_entry

/* ---- 5. Clients ------------------------------------------------------------------------------ */

/* A function that fails returns false or NULL and fills one of these, unless it is given NULL. */
typedef struct {
    char message[1024];
    char hint[512]; /* what to do about it, or empty */
} weir_failure;

/* A client and all that is opened with it belong to one thread, and work only during calls. */
typedef struct weir_client weir_client;

typedef struct {
    const char *brokers; /* HOST:PORT of one or more hosts, with commas between */
    const char *keys;    /* the folder that `weir keygen` filled, or NULL */
    const char *cluster; /* its name, or NULL for whichever answers */
    int64_t patience_ms; /* how long to go on trying when out of touch; 0 for a minute */
} weir_client_options;

/* It does not wait for a broker. Close its publishers and subscribers first. */
weir_client *weir_client_open(const weir_client_options *options, weir_failure *failure);
void weir_client_close(weir_client **client);

/* One partition of a stream, from when it is opened until it is closed. Whatever fails meanwhile,
 * each tuple that it sends reaches the stream once and in order, or a call says that it has not. */
typedef struct weir_publisher weir_publisher;

/* `stream` is GROUP.STREAM. It returns once the partition has joined. */
weir_publisher *weir_publisher_open(weir_client *client, const char *stream, weir_failure *failure);
/* A partition of each of several streams that have the same columns. The function chooses one of
 * them for each tuple, and heartbeats go to all. */
weir_publisher *weir_publisher_open_dispatched(weir_client *client, const char *const *streams,
                                               size_t stream_count,
                                               const weir_dispatch_function *function,
                                               weir_failure *failure);

/* Where a publisher stands: the number of its last tuple, counting from 1, and if it has a name a
 * checksum of them all. */
typedef struct {
    uint64_t number, checksum;
} weir_sequence;

/* A publisher that a later process can resume, and that shuts out any earlier one with its name.
 * Send it again all that the name has been sent, in batches of any size: it checks what the stream
 * already has, and publishes only the rest. To start later than the first tuple, give a sequence
 * that was saved after a commit as `from`, which is otherwise NULL. */
weir_publisher *weir_publisher_open_named(weir_client *client, const char *stream, const char *name,
                                          const weir_sequence *from, weir_failure *failure);
weir_sequence weir_publisher_sequence(const weir_publisher *publisher);
/* How many tuples it must still be sent again. They are checked when the last of them is, so until
 * then a commit fails, and the publisher can still be used. */
uint64_t weir_publisher_to_repeat(const weir_publisher *publisher);

/* The declared columns, and for a table one more: `_op`, a BIGINT from 0 that stands for insert,
 * update, delete, upsert, exterminate, truncate or replace. It lasts as long as the publisher. */
weir_heading weir_publisher_heading(const weir_publisher *publisher);
/* Copies and sends `count` tuples, whose values lie one tuple after another. Many in one call cost
 * far less than one in each. It waits only while too much is not yet durable. If a value does not
 * fit its column, or a tuple has no target, none is sent, and the publisher can still be used. */
bool weir_publisher_send(weir_publisher *publisher, const weir_datum *values, size_t count,
                         weir_failure *failure);
/* Promises that no tuple at or before `time` will follow. */
bool weir_publisher_heartbeat(weir_publisher *publisher, int64_t time, weir_failure *failure);
/* Returns once all that has been sent is durable, and asks the stream's group for a checkpoint. */
bool weir_publisher_commit(weir_publisher *publisher, weir_failure *failure);
/* Ends the whole stream, for every publisher, and commits. */
bool weir_publisher_end(weir_publisher *publisher, weir_failure *failure);
/* Leaves the stream and commits. It frees the publisher even if that fails. */
bool weir_publisher_close(weir_publisher **publisher, weir_failure *failure);

/* A reader of a query's stream. Whatever fails meanwhile, it is given each tuple once and in order,
 * or a call says that it cannot be. */
typedef struct weir_subscriber weir_subscriber;

#define WEIR_FROM_START INT64_MIN /* of what the query's log has kept */
#define WEIR_FROM_NOW INT64_MAX

/* What has come. It is read only, and lasts until the next call on its subscriber. */
typedef struct {
    size_t count;
    const weir_vector *columns; /* a column with no NULL may have no `nulls` */
    const int64_t *times;
    int64_t through; /* no tuple at or before this time will follow */
    bool ended;
} weir_news;

/* `query` is GROUP.QUERY. `from` is the time of the first tuples wanted, or one of the two above.
 */
weir_subscriber *weir_subscriber_open(weir_client *client, const char *query, int64_t from,
                                      weir_failure *failure);
/* A subscriber that resumes where its name last committed, and shuts out any earlier one with that
 * name. `from` matters only the first time. The query's log keeps all that it has not committed,
 * until the name is forgotten. */
weir_subscriber *weir_subscriber_open_named(weir_client *client, const char *query,
                                            const char *name, int64_t from, weir_failure *failure);
/* Returns once it is durable that a named subscriber is done with all that it has been given, but
 * for the last `unused` tuples of the last news, which stays valid. Closing does not commit. */
bool weir_subscriber_commit(weir_subscriber *subscriber, size_t unused, weir_failure *failure);
bool weir_subscriber_forget(weir_client *client, const char *query, const char *name,
                            weir_failure *failure);
/* `_time`, or `_start` and `_end`, and then the query's own columns. */
weir_heading weir_subscriber_heading(const weir_subscriber *subscriber);
/* Waits for tuples, a heartbeat or the end, but at most `timeout_ms` unless that is negative. */
bool weir_subscriber_poll(weir_subscriber *subscriber, int64_t timeout_ms, weir_news *news,
                          weir_failure *failure);
/* Calls `take` with all the news, until the stream has ended or `take` returns false. */
bool weir_subscriber_run(weir_subscriber *subscriber,
                         bool (*take)(void *context, const weir_news *news), void *context,
                         weir_failure *failure);
void weir_subscriber_close(weir_subscriber **subscriber);

/* ---- 6. Adapters ----------------------------------------------------------------------------- */

/* An adapter is one vtable and one option table. Each running copy has a thread of its own, so its
 * functions may block. Weir calls `open`, then the others, then `close`. After a passing failure it
 * closes, backs off and opens again, and `weir status` shows the message meanwhile. */

/* Each names the C type of its field. */
typedef enum {
    WEIR_SETTING_FLAG,     /* bool */
    WEIR_SETTING_INTEGER,  /* int64_t */
    WEIR_SETTING_DURATION, /* int64_t nanoseconds, from `5 seconds` */
    WEIR_SETTING_SIZE,     /* int64_t bytes, from `512MB` */
    WEIR_SETTING_CHOICE,   /* int: the word's place in `choices` */
    WEIR_SETTING_TEXT      /* const char *, or NULL */
} weir_setting_type;

/* One option of a URI. `USER:PASSWORD@` before a host sets those named "user" and "password". */
typedef struct {
    const char *name;
    weir_setting_type type;
    size_t offset; /* of its field in the adapter's settings */
    const char *help;
    const char *initial;        /* the default as a user would write it, or NULL for none */
    int64_t least, most;        /* a `most` of 0 is no limit */
    const char *const *choices; /* ends with NULL */
    bool required;
    /* Text that is never shown or stored. Users may give NAME_file or NAME_env in its place, which
     * is read before each `open`; it may be NULL in `check`. */
    bool secret;
} weir_setting;

typedef struct {
    const char *name, *value;
} weir_property;

/* What holds through a crash of Weir or of the peer. */
typedef enum {
    WEIR_GUARANTEE_EXACTLY_ONCE,
    WEIR_GUARANTEE_AT_LEAST_ONCE,
    WEIR_GUARANTEE_AT_MOST_ONCE
} weir_guarantee;

typedef struct {
    const char *usage;   /* such as "kafka://BROKERS/TOPIC" */
    const char *summary; /* one lower-case line */
    weir_guarantee guarantee;
    const weir_setting *settings; /* ends with a row that has no name; or NULL */
    size_t settings_size;
    /* The `format` unless the user gives one. NULL refuses the options of formats, and "" leaves
     * it to be detected. */
    const char *format;
    bool takes_properties; /* options that are in no table are passed on, and not refused */
    bool keyed;            /* an output that takes `key=`, as a database does anyway */
    bool path;             /* an address that follows no `//` is the path of a file */
    bool local;            /* it means something else on each host, as a port to listen on does */
} weir_adapter_facts;

/* What `wait` found. */
typedef enum { WEIR_WAIT_READY, WEIR_WAIT_TIMED_OUT, WEIR_WAIT_INTERRUPTED } weir_wait_result;

/* One copy of an adapter. A function that returns false has called `fail` or `retry`, or has been
 * interrupted. */
typedef struct weir_adapter_call weir_adapter_call;
struct weir_adapter_call {
    const char *name;    /* for messages: the URI with no secret and no options */
    const char *address; /* what lies between `SCHEME:` or `SCHEME://` and `?`, with no user */
    const void *settings;
    const weir_property *properties;
    size_t property_count;

    void *state;   /* the adapter's own; NULL before each `open` */
    int interrupt; /* a descriptor that turns readable, for good, when Weir wants to stop */

    /* Both return false, and the first failure is the one that is shown. `fail` refuses the URI in
     * `check`, and fails the group anywhere else. `retry` is for what may pass. */
    bool (*fail)(weir_adapter_call *call, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    bool (*retry)(weir_adapter_call *call, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /* Follows either, with what to do about it. It returns false too. */
    bool (*hint)(weir_adapter_call *call, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /* Writes a warning to the log. */
    void (*warn)(weir_adapter_call *call, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /* Waits for poll() `events` on a descriptor, or just waits if that is -1. A negative timeout is
     * none. */
    weir_wait_result (*wait)(weir_adapter_call *call, int descriptor, short events,
                             int64_t timeout_ms);
};

/* What a row does to a table: its `_op`. A stream takes only inserts. */
typedef enum {
    WEIR_ROW_INSERT,
    WEIR_ROW_UPDATE,
    WEIR_ROW_DELETE,
    WEIR_ROW_UPSERT,
    WEIR_ROW_EXTERMINATE,
    WEIR_ROW_TRUNCATE,
    WEIR_ROW_REPLACE
} weir_row_op;

/* Where an input puts what it reads. All that it is given is copied. Partitions have numbers of the
 * adapter's choosing, and each has its own clock and takes bytes, messages or rows. A record that
 * does not fit is rejected; a mistake in using the feed fails the group once the call returns. */
typedef struct weir_feed weir_feed;
struct weir_feed {
    const char *stream;   /* its name */
    weir_heading heading; /* its declared columns */
    bool table;
    const size_t *key; /* a table's primary key, as places in `heading` */
    size_t key_count;
    ptrdiff_t time_column; /* its place, or -1 */

    uint32_t share, share_count; /* this copy's part of the source, from 0: see `split` */
    bool resumable;              /* otherwise no position is kept, so leave nothing behind */
    bool from_now;               /* with no position, skip what is there already */
    /* In `open`: the last that was marked, or after a crash the last that was durable. It is empty
     * at the first start, and is not aligned. */
    weir_string position;

    /* Does nothing if it has joined. `open` joins all that it knows of, since time waits for no
     * other; those that it does not join again after a failure or a restart have left. */
    void (*join)(weir_feed *feed, uint32_t partition, const char *name);
    /* If `cut`, a record that has begun is rejected, even if it lacks only its line end. */
    void (*leave)(weir_feed *feed, uint32_t partition, bool cut);

    /* The next bytes, in the URI's format. They may stop anywhere. It returns false if they cannot
     * be what was declared, which fails the group unless the partition leaves at once. */
    bool (*bytes)(weir_feed *feed, uint32_t partition, const void *bytes, size_t size);
    /* Whole records in that format, with no header. Rejects give `number` as their place. */
    void (*message)(weir_feed *feed, uint32_t partition, uint64_t number, const void *bytes,
                    size_t size);
    /* Names the values of the rows that follow. They match the declared columns as a file's header
     * does, and may be more. A VARCHAR is read as a file's cell is, whatever the column's type.
     * Give `heading` itself for a value of each declared column. */
    void (*describe)(weir_feed *feed, uint32_t partition, weir_heading heading);
    void (*row)(weir_feed *feed, uint32_t partition, weir_row_op op, const weir_datum *values);
    void (*reject)(weir_feed *feed, uint32_t partition, const char *reason, weir_string record);
    /* The partition has nothing more at or before `time`. */
    void (*heartbeat)(weir_feed *feed, uint32_t partition, int64_t time);

    /* The records between these are one instant, at `time` or as soon after as is open. They may be
     * any number, over many calls. `begin` does nothing in a transaction that was resumed. */
    void (*begin)(weir_feed *feed, uint32_t partition, int64_t time);
    void (*commit)(weir_feed *feed, uint32_t partition);

    /* Sets the position that resumes just after all that has been given, which then goes on. It may
     * wait while Weir is behind. An adapter that marks does so before each `read` that gave records
     * returns true, and a failure forgets what followed the last mark. A transaction stays in
     * memory until a mark, so mark inside those that may be large. */
    void (*mark)(weir_feed *feed, const void *position, size_t size);
    /* Every partition leaves, and only `release` and `close` follow. */
    void (*end)(weir_feed *feed);

    uint32_t rank; /* of this copy among all the files, hosts and shares of the stream, from 0 */
};

/* Only `open`, `read` and `close` are needed. */
typedef struct {
    uint32_t abi_version; /* WEIR_ABI_VERSION */
    weir_adapter_facts facts;

    /* Refuses what can be refused without reaching the peer. Nothing follows it. */
    bool (*check)(weir_adapter_call *call);
    /* Whether its records come between `begin` and `commit`. */
    bool (*has_transactions)(const void *settings);
    /* When a group is planned: lowers *count to how many copies can share the source with none left
     * empty. Without it there is one. Nothing follows it. */
    bool (*split)(weir_adapter_call *call, uint32_t *count);
    bool (*open)(weir_adapter_call *call, weir_feed *feed);
    /* Waits for something, gives a few thousand records at most, and returns. It may give nothing.
     * It is not called while Weir is behind. */
    bool (*read)(weir_adapter_call *call, weir_feed *feed);
    /* Between reads: all before a marked position is durable, so the source may forget it. */
    bool (*release)(weir_adapter_call *call, weir_string position);
    /* Follows every `open`, even one that failed. */
    void (*close)(weir_adapter_call *call);
} weir_input_adapter;

#define WEIR_NOTHING_YET INT64_MIN /* as a time through which an output has everything */

/* One query's output. */
typedef struct {
    const char *query;
    const char *identity; /* the same after every restart, and no other output's */
    const void *settings; /* from its own URI */
    /* If it mirrors a relation, the query's own columns. Otherwise `_time`, or `_start` and `_end`,
     * and then those. */
    weir_heading heading;
    bool mirror;
    const size_t *key; /* places in `heading`, from `key=`, GROUP BY or a primary key */
    size_t key_count;
    weir_string header; /* what a stream of its bytes starts with, such as CSV's first line */

    /* The time through which the destination has said that it has everything. */
    int64_t expected;
    /* It starts as `expected`. `open` sets it to what the destination has stored, if that stores
     * anything. Weir gives only what is later, and fails if it is less than `expected`. */
    int64_t through;
    void *state; /* the adapter's own; NULL before each `open` */
    /* An adapter with no transactions may count here the rows since the last commit that have gone
     * or been rejected. After a passing failure Weir does not give those again. */
    size_t sent;
    bool key_is_unique; /* of a mirror: the query never has two rows with one key */
} weir_destination;

/* Rows in order of time. They are read only, and last until `write` returns. */
typedef struct {
    size_t count;
    const weir_vector *columns; /* a column with no NULL may have no `nulls` */
    const int64_t *times;
    /* Of a mirror: 1 for a row that is added, and -1 for one that is removed. Those of an instant
     * never cancel, and are in order of key, a key's removal coming first. Otherwise NULL. */
    const int64_t *weights;
    /* If the adapter has a format: all the rows in it, and each by itself with no line end. */
    weir_string bytes;
    const weir_string *messages;
} weir_output_rows;

/* What one connection writes. */
typedef struct weir_drain weir_drain;
struct weir_drain {
    weir_destination *destinations;
    size_t count;
    uint64_t epoch;          /* grows when a copy takes over; one with less must write no more */
    weir_guarantee delivery; /* what the group asks for */
    bool resumable;          /* otherwise nothing that is stored under an identity is this run's */

    /* In `write` or `commit`: the destination refuses one row for good, and the rest go on. */
    void (*reject)(weir_drain *drain, size_t destination, const char *reason, weir_string record);
    bool ended; /* in `close`: the outputs are complete, and all is committed */
    const char *plugin_folder;
};

/* After a failure, Weir opens again and gives again all that follows each `through`. `check`,
 * `guarantee` and `tend` may be NULL. */
typedef struct {
    uint32_t abi_version; /* WEIR_ABI_VERSION */
    weir_adapter_facts facts;
    /* It can keep a copy of a relation. A group's outputs with one address and one user then share
     * a drain and commit together, and the call has the first's settings. */
    bool database;

    /* Refuses what can be refused without reaching the peer. Nothing follows it. */
    bool (*check)(weir_adapter_call *call);
    /* In place of the facts', if it depends on the settings. */
    weir_guarantee (*guarantee)(const void *settings);
    bool (*open)(weir_adapter_call *call, weir_drain *drain);
    bool (*write)(weir_adapter_call *call, weir_drain *drain, size_t destination,
                  const weir_output_rows *rows);
    /* Every row through that time has been written, and none later. It returns once they are
     * durable. To be exactly-once, store the time in the same transaction. */
    bool (*commit)(weir_adapter_call *call, weir_drain *drain, int64_t through);
    /* Follows every `open`, even one that failed. What was not committed should be undone. */
    void (*close)(weir_adapter_call *call, weir_drain *drain);
    /* Called after each second with nothing to write or to commit. */
    bool (*tend)(weir_adapter_call *call, weir_drain *drain);
} weir_output_adapter;

/* WEIR_INPUT_ADAPTER(name) = {...}; in name.so, for `plugin:name`. One library may have both. */
#define WEIR_INPUT_ADAPTER(name) WEIR_EXPORT const weir_input_adapter weir_input_adapter_##name
#define WEIR_OUTPUT_ADAPTER(name) WEIR_EXPORT const weir_output_adapter weir_output_adapter_##name

/* ---- 7. Handlers of changes ------------------------------------------------------------------ */

/* One change to a database's table. Values are spelled as PostgreSQL does, and NULL is NULL.
 * Nothing in it may be kept afterwards. */
typedef struct weir_change_call weir_change_call;
struct weir_change_call {
    const char *operation; /* insert, update, delete, upsert, truncate or replace */
    const char *table;     /* the source's, or the query */
    int64_t time;
    int64_t transaction; /* or -1 */
    size_t count;
    const char *const *columns;
    const char *const *new_row, *const *old_row; /* each NULL if there is none */
    const bool *unchanged;                       /* the new row's values that were not sent */

    /* Runs one statement in the target's transaction, with $1 for the first value. If it returns
     * false, the change has been refused or the connection lost, and no more are run. */
    bool (*run)(weir_change_call *call, const char *sql, const char *const *values, size_t count);
    /* Undoes what has been run for this change, and makes it an exception. */
    void (*refuse)(weir_change_call *call, const char *reason);
};

/* It may be given a change again after what it ran has been undone, so it should do nothing else.
 */
typedef struct {
    uint32_t abi_version; /* WEIR_ABI_VERSION */
    void (*apply)(weir_change_call *call);
} weir_change_handler;

/* WEIR_CHANGE_HANDLER(name) = {...}; in name.so, for `handler=plugin:name`. */
#define WEIR_CHANGE_HANDLER(name) WEIR_EXPORT const weir_change_handler weir_change_handler_##name

#ifdef __cplusplus
}
#endif

#endif
