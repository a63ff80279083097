/* Followed files: each record comes once and in order, whatever is done to the file and whenever
 * the reader restarts. tests/follow.t does the same with logrotate itself. */
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "core/log.h"
#include "tests/lib/tapping.h"
#include "tests/lib/unit.h"

#define STREAM "REGISTER STREAM s (k VARCHAR, n INT);"
#define OPTIONS "?follow=true&poll=1ms&linger=20ms"

static char folder[64];

static int enter_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/weir-follow-XXXXXX");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int leave_folder(void **state)
{
    (void)state;
    return nftw(folder, remove_one, 8, FTW_DEPTH);
}

static void put(int fd, const char *text)
{
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

static int open_log(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
}

static void append(const char *path, const char *text)
{
    int fd = open_log(path);
    put(fd, text);
    close(fd);
}

/* The values and rejects that have been heard, with spaces between. */
static const char *values(tapping *it)
{
    weir_buffer out = {0};
    for (const char *line = weir_buffer_string(&it->heard), *end; (end = strchr(line, '\n'));
         line = end + 1) {
        const char *mark = line + strspn(line, "0123456789");
        if (mark > line || *line == 'f')
            weir_buffer_print(&out, "%.*s ", (int)(end - mark - 2 * (*mark == ':')),
                              mark + 2 * (*mark == ':'));
    }
    const char *text = weir_arena_format(it->arena, "%s", weir_buffer_string(&out));
    weir_buffer_free(&out);
    return text;
}

static void copy(const char *from, const char *to, bool packed)
{
    char bytes[4096];
    int in = open(from, O_RDONLY);
    gzFile out = gzopen(to, packed ? "w1" : "wT");
    for (ssize_t size; (size = read(in, bytes, sizeof bytes)) > 0;)
        gzwrite(out, bytes, (unsigned)size);
    gzclose(out);
    struct stat status;
    fstat(in, &status);
    if (packed)
        utimensat(AT_FDCWD, to, (struct timespec[]){status.st_atim, status.st_mtim}, 0);
    close(in);
}

static void half_a_line_waits_through_a_restart(void **state)
{
    (void)state;
    append("app.log", "n,k\n1,a\n2,b");
    tapping *it = tapping_new(STREAM, "app.log" OPTIONS);
    tapping_start(it);
    tapping_await_rows(it, 1);
    tapping_start(it);
    append("app.log", "c\n");
    tapping_await_rows(it, 2);
    assert_string_equal(values(it), "a|1 bc|2 ");
    tapping_destroy(&it);
}

static void a_renamed_file_is_read_while_its_writer_holds_it(void **state)
{
    (void)state;
    int fd = open_log("app.log");
    put(fd, "a,1\n");
    tapping *it = tapping_new(STREAM, "app.log?follow=true&poll=1ms&linger=1h");
    tapping_start(it);
    rename("app.log", "app.log.1");
    append("app.log", "b,2\n");
    tapping_await_rows(it, 2);
    put(fd, "c,3\n");
    tapping_await_rows(it, 3);
    tapping_start(it);
    put(fd, "d,4\n");
    tapping_await_rows(it, 4);
    assert_string_equal(values(it), "a|1 b|2 c|3 d|4 ");
    close(fd);
    tapping_destroy(&it);
}

static void a_line_that_is_never_finished_is_rejected(void **state)
{
    (void)state;
    append("app.log", "a,1\nb,2");
    tapping *it = tapping_new(STREAM, "app.log" OPTIONS);
    tapping_start(it);
    tapping_await_rows(it, 1);
    unlink("app.log");
    tapping_await_text(it, "leave");
    assert_contains(values(it), "cut off");
    assert_int_equal(it->rows, 1);
    tapping_destroy(&it);
}

static void a_header_outlasts_a_truncation_and_may_come_again(void **state)
{
    (void)state;
    append("app.log", "n,k\n1,a\n");
    tapping *it = tapping_new(STREAM, "app.log" OPTIONS);
    tapping_start(it);
    tapping_await_rows(it, 1);
    assert_int_equal(truncate("app.log", 0), 0);
    append("app.log", "2,longer than before\n");
    tapping_await_rows(it, 2);
    assert_int_equal(truncate("app.log", 0), 0);
    append("app.log", "n,k\n3,c\n");
    tapping_await_rows(it, 3);
    assert_string_equal(values(it), "a|1 longer than before|2 c|3 ");
    tapping_destroy(&it);
}

static void the_hole_that_a_writer_leaves_is_skipped(void **state)
{
    (void)state;
    int fd = open("app.log", O_WRONLY | O_CREAT, 0600);
    put(fd, "a,1\n");
    tapping *it = tapping_new(STREAM, "app.log" OPTIONS);
    tapping_start(it);
    tapping_await_rows(it, 1);
    assert_int_equal(truncate("app.log", 0), 0);
    put(fd, "b,2\n");
    tapping_await_rows(it, 2);
    assert_string_equal(values(it), "a|1 b|2 ");
    close(fd);
    tapping_destroy(&it);
}

static void a_glob_finds_new_files_and_follows_renamed_ones(void **state)
{
    (void)state;
    tapping *it = tapping_new(STREAM, "*.csv" OPTIONS);
    tapping_start(it);
    append("a.csv", "n,k\n1,a\n");
    tapping_await_rows(it, 1);
    rename("a.csv", "c.csv");
    append("c.csv", "2,c\n");
    tapping_await_rows(it, 2);
    tapping_stop(it);
    rename("c.csv", "d.csv");
    append("b.csv", "n,k\n3,b\n");
    tapping_start(it);
    tapping_await_rows(it, 3);
    append("d.csv", "4,d\n");
    tapping_await_rows(it, 4);
    assert_string_equal(values(it), "a|1 c|2 b|3 d|4 ");
    tapping_destroy(&it);
}

static void old_rotations_are_read_only_if_the_glob_names_them(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"app.log" OPTIONS, "c|3 "},
                                           {"app.log*" OPTIONS, "a|1 b|2 c|3 "}};
    append("old", "a,1\n");
    copy("old", "app.log.2.gz", true);
    append("app.log.1", "b,2\n");
    append("app.log", "c,3\n");
    for (size_t i = 0; i < WEIR_LENGTH(cases); i++) {
        tapping *it = tapping_new(STREAM, cases[i][0]);
        tapping_start(it);
        tapping_await_text(it, "c|3");
        assert_string_equal(values(it), cases[i][1]);
        tapping_destroy(&it);
    }
}

static void a_changed_glob_keeps_its_place_in_the_files_that_still_match(void **state)
{
    (void)state;
    append("a.csv", "a,1\n");
    append("b.csv", "b,2\n");
    tapping *it = tapping_new(STREAM, "*.csv" OPTIONS);
    tapping_start(it);
    tapping_await_rows(it, 2);
    tapping_stop(it);
    append("a.csv", "a,3\n");
    append("b.csv", "b,4\n");
    weir_error err;
    assert_true(weir_endpoint_for_input(it->arena, "b*.csv" OPTIONS, &it->endpoint, &err));
    tapping_start(it);
    tapping_await_rows(it, 3);
    assert_string_equal(values(it), "a|1 b|2 b|4 ");
    tapping_stop(it);
    assert_true(weir_endpoint_for_input(it->arena, "generate:", &it->endpoint, &err));
    tapping_start(it);
    assert_contains(values(it), "not the input that was being read");
    tapping_destroy(&it);
}

static void starting_at_the_end_keeps_the_header(void **state)
{
    (void)state;
    append("app.log", "n,k\n1,a\n2,b");
    tapping *it = tapping_new(STREAM, "app.log" OPTIONS "&from=end");
    tapping_start(it);
    append("app.log", "c\n");
    tapping_await_rows(it, 1);
    assert_string_equal(values(it), "bc|2 ");
    tapping_destroy(&it);
}

static void check_from_end(const char *statement, const char *old, int copies, const char *expected)
{
    remove("app.log");
    append("app.log", old);
    int fd = open_log("app.log");
    while (copies--)
        put(fd, "1,\"an old record, which has\n2,two lines\"\n");
    tapping *it = tapping_new(statement, "app.log" OPTIONS "&from=end");
    tapping_start(it);
    put(fd, "7,8\n");
    close(fd);
    tapping_await_rows(it, 1);
    assert_string_equal(values(it), expected);
    tapping_destroy(&it);
}

static void starting_at_the_end_finds_any_header(void **state)
{
    (void)state;
    check_from_end(STREAM, "Report\nn,k\n", 1, "8|7 ");
    check_from_end(STREAM, "n,k:\n", 50000, "8|7 ");
    check_from_end("REGISTER STREAM s (k VARCHAR FROM 'y', n INT FROM 'x');", "x,y\n", 1, "8|7 ");
    check_from_end(STREAM, "kiln,1\nkiln,2\n", 0, "7|8 ");
}

static void starting_at_the_end_finds_a_binary_record(void **state)
{
    (void)state;
    append("app.msgpack", "\x82\xa1k\xa1z\xa1n\n\x82\xa1k\xa2\nz\xa1n\x01");
    tapping *it = tapping_new(STREAM, "app.msgpack" OPTIONS "&from=end");
    tapping_start(it);
    append("app.msgpack", "\x82\xa1k\xa1y\xa1n\x02");
    tapping_await_rows(it, 1);
    assert_string_equal(values(it), "y|2 ");
    tapping_destroy(&it);
}

/* ---- At random ------------------------------------------------------------------------------- */

typedef struct {
    unsigned seed;
    bool copies, dated, packs;
    int fd, written, rotations;
    bool half; /* of the next line is in the file */
} writer;

static void write_lines(writer *self)
{
    for (int count = 1 + rand_r(&self->seed) % 40; count--; self->half = false)
        dprintf(self->fd, "%s,%d\n", self->half ? "y" : "key", self->written++);
    if ((self->half = self->copies && rand_r(&self->seed) % 3 == 0))
        put(self->fd, "ke");
}

static const char *rotation_name(const writer *self, weir_arena *arena, int age, bool packed)
{
    return weir_arena_format(arena, "app.log%s%d%s", self->dated ? "-" : ".",
                             self->dated ? 20260101 + self->rotations - age : age,
                             packed ? ".gz" : "");
}

static void rotate(writer *self, weir_arena *arena)
{
    for (int age = self->rotations++; age && !self->dated; age--)
        rename(rotation_name(self, arena, age, self->packs),
               rotation_name(self, arena, age + 1, self->packs));
    const char *name = rotation_name(self, arena, 1, false);
    if (self->copies) {
        copy("app.log", name, false);
        assert_int_equal(truncate("app.log", 0), 0);
    } else {
        rename("app.log", name);
        close(self->fd);
        self->fd = open_log("app.log");
    }
    if (self->packs) {
        copy(name, rotation_name(self, arena, 1, true), true);
        unlink(name);
    }
}

static void try_seed(unsigned seed)
{
    writer log = {seed, seed & 1, seed & 2, seed & 4, .fd = open_log("app.log")};
    tapping *it = tapping_new(STREAM, seed & 8 ? "app.log*" OPTIONS : "app.log" OPTIONS);
    tapping_start(it);
    for (int step = 0; step < 60; step++) {
        int choice = rand_r(&log.seed) % 10;
        if (choice < 4)
            write_lines(&log);
        else if (choice < 6)
            rotate(&log, it->arena);
        else if (!it->tap)
            tapping_start(it);
        else if (choice < 9)
            tapping_listen(it, 3);
        else
            tapping_stop(it);
    }
    write_lines(&log);
    if (!it->tap)
        tapping_start(it);
    tapping_await_text(it, weir_arena_format(it->arena, "|%d\n", log.written - 1));
    const char *got = values(it);
    for (int n = 0; n < log.written; n++) {
        const char *wanted = weir_arena_format(it->arena, "key|%d ", n);
        if (strncmp(got, wanted, strlen(wanted)) != 0)
            fail_msg("seed %u: expected %s but got %.100s", seed, wanted, got);
        got += strlen(wanted);
    }
    assert_string_equal(got, "");
    close(log.fd);
    tapping_destroy(&it);
}

static void no_rotation_or_restart_gives_a_gap_or_a_repeat(void **state)
{
    const char *wanted = getenv("FOLLOW_SEEDS");
    for (unsigned seed = 0; seed < (wanted ? strtoul(wanted, NULL, 10) : 32); seed++) {
        assert_int_equal(enter_folder(state), 0);
        try_seed(seed);
        leave_folder(state);
    }
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
    weir_log_start("test", WEIR_LOG_ERROR);
    const struct CMUnitTest tests[] = {
        IN_FOLDER(half_a_line_waits_through_a_restart),
        IN_FOLDER(a_renamed_file_is_read_while_its_writer_holds_it),
        IN_FOLDER(a_line_that_is_never_finished_is_rejected),
        IN_FOLDER(a_header_outlasts_a_truncation_and_may_come_again),
        IN_FOLDER(the_hole_that_a_writer_leaves_is_skipped),
        IN_FOLDER(a_glob_finds_new_files_and_follows_renamed_ones),
        IN_FOLDER(old_rotations_are_read_only_if_the_glob_names_them),
        IN_FOLDER(a_changed_glob_keeps_its_place_in_the_files_that_still_match),
        IN_FOLDER(starting_at_the_end_keeps_the_header),
        IN_FOLDER(starting_at_the_end_finds_any_header),
        IN_FOLDER(starting_at_the_end_finds_a_binary_record),
        cmocka_unit_test(no_rotation_or_restart_gives_a_gap_or_a_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
