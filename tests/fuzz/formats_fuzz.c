/* Any bytes, as an input in a format other than CSV. The first byte chooses the declaration, and
 * the second how the rest is cut into reads, which must change nothing. The same bytes are then a
 * message, and are shown to the parts of `weir infer`. */
#include "node/formats/infer/survey.h"
#include "node/formats/infer/typist.h"
#include "node/formats/messages.h"
#include "tests/lib/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define NESTED "REGISTER TABLE t (a VARCHAR, b DOUBLE FROM 'b.c[1]', c TIMESTAMP FROM '\"x.y\".z')"
#define TYPED "REGISTER TABLE t (a INT, d DATE, t TIMESTAMP, c TIME, p DECIMAL(38, 2), v VARCHAR"

static const char *const statements[] = {
    NESTED ";",
    NESTED " WITH (format = jsonl, decimal = comma);",
    NESTED " WITH (format = json);",
    NESTED " WITH (format = msgpack);",
    TYPED ", PRIMARY KEY (a)) WITH (format = debezium);",
    TYPED
    ", s BIGINT FROM '$.ts_ms') WITH (format = debezium, decimals = base64, source_table = 's.t');",
    "REGISTER STREAM s (ts TIMESTAMP, path VARCHAR, size INT, agent VARCHAR) WITH (format = "
    "combined);",
    "REGISTER STREAM s (a VARCHAR, b INT) WITH (pattern = '(?<a>\\w*)=(?<b>\\d+)?');",
    "REGISTER STREAM s (a SMALLINT, b VARCHAR, c DOUBLE, d VARCHAR) "
    "WITH (layout = ',,float32,char2', field_skip = '0,1,0,0', encoding = 'shift_jis');",
};

static void read_as_messages(const weir_reader_setup *setup, weir_text bytes)
{
    weir_error err;
    weir_message_reader *reader = weir_message_reader_new(setup, &err);
    const weir_message messages[] = {{{bytes.bytes, bytes.size / 2}, 1}, {bytes, 2}};
    weir_records records = weir_message_reader_read(reader, messages, WEIR_LENGTH(messages));
    weir_batch_release(&records.batch);
    weir_message_reader_destroy(&reader);
}

static void survey(weir_text bytes)
{
    weir_arena *arena = weir_arena_new();
    bytes.bytes = weir_arena_text(arena, bytes.bytes, bytes.size);
    weir_survey_json(&(weir_json_survey){0}, arena, bytes);
    weir_csv_survey found = weir_survey_csv(arena, bytes, true, &(weir_read_options){0});
    weir_typist *typist = weir_typist_new(arena, '\0', found.delimiter, (weir_conventions){0});
    for (size_t i = 0; found.names && i < found.width; i++)
        weir_typist_see(typist, found.names[i], 1);
    weir_typist_decide(typist, "ts");
    weir_arena_destroy(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static weir_arena *arena;
    static weir_reader_setup setups[WEIR_LENGTH(statements)];
    if (!arena) {
        arena = weir_arena_new();
        for (size_t i = 0; i < WEIR_LENGTH(statements); i++)
            setups[i] = records_setup(arena, statements[i]);
    }
    if (size < 2)
        return 0;
    const weir_reader_setup *setup = &setups[data[0] % WEIR_LENGTH(setups)];
    weir_text bytes = {(const char *)data + 2, size - 2};
    records_check_chunks(setup, bytes, 1 + data[1]);
    read_as_messages(setup, bytes);
    if (setup == &setups[0])
        survey(bytes);
    return 0;
}
