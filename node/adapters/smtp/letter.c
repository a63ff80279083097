#include "node/adapters/smtp/letter.h"

#include <openssl/evp.h>

#include "core/system.h"
#include "core/text.h"
#include "core/time.h"
#include "node/adapters/spelling.h"

enum {
    LONGEST_ADDRESS = 254,
    LONGEST_SUBJECT = 900,
    LONGEST_PLAIN_SUBJECT = 200,
    BYTES_IN_WORD = 39, /* which keeps a line of encoded words within 76 columns */
    BODY_COLUMNS = 76,
};

/* What `{column}` stands for. With no rows it is a sample, and with no destination any name does.
 */
typedef struct {
    const weir_destination *destination;
    const weir_output_rows *rows;
    size_t row;
} values;

static bool put_value(const values *from, weir_text name, weir_buffer *out, weir_error *err)
{
    weir_heading heading = from->destination ? from->destination->heading : (weir_heading){0};
    size_t column = 0;
    while (column < heading.count && !weir_text_is(name, heading.attributes[column].name))
        column++;
    if (from->destination && column == heading.count) {
        char typed[128];
        snprintf(typed, sizeof typed, "%.*s", (int)name.size, name.bytes);
        weir_fail(err, "the query has no column \"%s\"", typed);
        weir_guess guess = {.typed = typed};
        for (size_t c = 0; c < heading.count; c++)
            weir_guess_offer(&guess, heading.attributes[c].name);
        weir_error_suggest(err, &guess);
        return false;
    }
    if (from->rows)
        weir_output_spell(heading, from->rows, column, from->row, out);
    else
        weir_buffer_print(out, "x");
    return true;
}

/* Replaces what `out` holds. */
static bool fill(weir_text form, const values *from, weir_buffer *out, weir_error *err)
{
    out->size = 0;
    for (const char *at = form.bytes, *end = at + form.size; at < end; at++) {
        char next = (char)(at + 1 < end ? at[1] : '\0');
        if (*at == '\\' && next == 'n') {
            weir_buffer_append(out, "\n", 1);
            at++;
        } else if (*at != '{' || next == '{') {
            weir_buffer_append(out, at, 1);
            at += (*at == '{' || *at == '}') && next == *at;
        } else {
            const char *close = memchr(at, '}', (size_t)(end - at));
            if (!close) {
                weir_fail(err, "%s has a \"{\" with no \"}\"", weir_quote(form).text);
                return weir_error_hint(err, "write {column} for a value, and {{ for a brace");
            }
            if (!put_value(from, (weir_text){at + 1, (size_t)(close - at - 1)}, out, err))
                return false;
            at = close;
        }
    }
    weir_buffer_string(out);
    return true;
}

/* Only the plain form, in which nothing can start another address, command or header. */
static bool is_address(weir_text text)
{
    size_t signs = 0;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.bytes[i];
        signs += byte == '@';
        if (!weir_is_letter(byte) && !weir_is_digit(byte) && (!byte || !strchr("@._-+='#&", byte)))
            return false;
    }
    return signs == 1 && text.size <= LONGEST_ADDRESS && text.bytes[0] != '@' &&
           text.bytes[text.size - 1] != '@';
}

static bool fail_address(const char *option, weir_text text, weir_error *err)
{
    weir_fail(err, "%s: %s is not a mail address", option, weir_quote(text).text);
    return weir_error_hint(err, "write it like name@example.com");
}

/* The form is cut at its commas before it is filled, so a value is at most one address. */
static bool list_recipients(weir_letter *self, const char *form, const values *from,
                            weir_error *err)
{
    self->recipients.size = 0;
    for (const char *at = form, *end;; at = end + 1) {
        end = strchrnul(at, ',');
        weir_text one = weir_text_trim((weir_text){at, (size_t)(end - at)});
        if (!fill(one, from, &self->scratch, err))
            return false;
        weir_text filled = {self->scratch.bytes, self->scratch.size};
        if ((from->rows || !memchr(one.bytes, '{', one.size)) && !is_address(filled))
            return fail_address("to", filled, err);
        weir_buffer_append(&self->recipients, filled.bytes, filled.size + 1);
        if (!*end)
            return true;
    }
}

bool weir_letter_check(const weir_letter_form *form, const weir_destination *destination,
                       weir_error *err)
{
    weir_letter trial = {0};
    values sample = {.destination = destination};
    bool valid =
        (is_address(weir_text_of(form->from)) ||
         fail_address("from", weir_text_of(form->from), err)) &&
        list_recipients(&trial, form->to, &sample, err) &&
        (!form->subject || fill(weir_text_of(form->subject), &sample, &trial.scratch, err)) &&
        (!form->body || fill(weir_text_of(form->body), &sample, &trial.scratch, err));
    weir_letter_free(&trial);
    return valid;
}

/* The most bytes, up to `most`, that end between characters. */
static size_t whole_characters(const char *bytes, size_t size, size_t most)
{
    if (size <= most)
        return size;
    for (size_t cut = most; cut > most - 4; cut--)
        if ((bytes[cut] & 0xc0) != 0x80)
            return cut;
    return most;
}

/* Text that could be taken for anything else goes as the encoded words of RFC 2047. */
static void put_subject(weir_buffer *out, weir_buffer *subject)
{
    size_t size = whole_characters(subject->bytes, subject->size, LONGEST_SUBJECT);
    bool plain = size <= LONGEST_PLAIN_SUBJECT && !memmem(subject->bytes, size, "=?", 2);
    for (char *at = subject->bytes; at < subject->bytes + size; at++) {
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            *at = ' ';
        plain &= (unsigned char)*at < 0x80;
    }
    weir_buffer_print(out, "Subject: %.*s", plain ? (int)size : 0, subject->bytes);
    for (size_t done = 0, part; !plain && done < size; done += part) {
        unsigned char encoded[2 * BYTES_IN_WORD];
        part = whole_characters(subject->bytes + done, size - done, BYTES_IN_WORD);
        EVP_EncodeBlock(encoded, (const unsigned char *)subject->bytes + done, (int)part);
        weir_buffer_print(out, "%s=?UTF-8?B?%s?=", done ? "\r\n " : "", (const char *)encoded);
    }
    weir_buffer_print(out, "\r\n");
}

/* As quoted-printable. A dot that starts a line is encoded too, so no server sees an end there. */
static void put_body(weir_buffer *out, weir_text body)
{
    size_t column = 0;
    for (size_t i = 0; i < body.size; i++) {
        unsigned char byte = (unsigned char)body.bytes[i];
        char next = (char)(i + 1 < body.size ? body.bytes[i + 1] : '\n');
        if (byte == '\r' && next == '\n')
            continue;
        if (byte == '\n' || column + 4 > BODY_COLUMNS) {
            weir_buffer_print(out, byte == '\n' ? "\r\n" : "=\r\n");
            column = 0;
        }
        if (byte == '\n')
            continue;
        bool plain = byte == ' '
                         ? next != '\n' && next != '\r'
                         : byte > ' ' && byte < 0x7f && byte != '=' && (byte != '.' || column);
        weir_buffer_print(out, plain ? "%c" : "=%02X", byte);
        column += plain ? 1 : 3;
    }
    if (column || !body.size)
        weir_buffer_print(out, "\r\n");
}

static void put_date(weir_buffer *out, weir_time now)
{
    static const char days[] = "ThuFriSatSunMonTueWed";
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    int64_t day = now / WEIR_DAY;
    int second = (int)(weir_time_of_day(now) / WEIR_SECOND);
    weir_date date = weir_date_from_days(day);
    weir_buffer_print(out, "Date: %.3s, %d %.3s %d %02d:%02d:%02d +0000\r\n", &days[day % 7 * 3],
                      date.day, &months[(size_t)(date.month - 1) * 3], date.year, second / 3600,
                      second / 60 % 60, second % 60);
}

static void list_values(const values *from, weir_buffer *out)
{
    weir_heading heading = from->destination->heading;
    out->size = 0;
    for (size_t c = 0; c < heading.count; c++) {
        weir_buffer_print(out, "%s: ", heading.attributes[c].name);
        weir_output_spell(heading, from->rows, c, from->row, out);
        weir_buffer_print(out, "\n");
    }
}

bool weir_letter_write(weir_letter *self, const weir_letter_form *form,
                       const weir_destination *destination, const weir_output_rows *rows,
                       size_t row, weir_error *err)
{
    values from = {destination, rows, row};
    weir_buffer *out = &self->text, *scratch = &self->scratch;
    if (!list_recipients(self, form->to, &from, err))
        return false;
    weir_time now = weir_wall_time();
    out->size = 0;
    put_date(out, now);
    weir_buffer_print(out, "From: %s\r\n", form->from);
    for (size_t at = 0; at < self->recipients.size; at += strlen(self->recipients.bytes + at) + 1)
        weir_buffer_print(out, "%s%s", at ? ",\r\n " : "To: ", self->recipients.bytes + at);
    weir_buffer_print(out, "\r\n");
    weir_buffer_print(out, "Message-ID: <weir.%016jx.%016jx%s>\r\n", (uintmax_t)now,
                      (uintmax_t)weir_random(), strchr(form->from, '@'));
    scratch->size = 0;
    weir_buffer_print(scratch, "%s", destination->query);
    if (form->subject && !fill(weir_text_of(form->subject), &from, scratch, err))
        return false;
    put_subject(out, scratch);
    weir_buffer_print(out, "Auto-Submitted: auto-generated\r\n"
                           "MIME-Version: 1.0\r\n"
                           "Content-Type: text/plain; charset=UTF-8\r\n"
                           "Content-Transfer-Encoding: quoted-printable\r\n\r\n");
    if (!form->body)
        list_values(&from, scratch);
    else if (!fill(weir_text_of(form->body), &from, scratch, err))
        return false;
    put_body(out, (weir_text){scratch->bytes, scratch->size});
    return true;
}

void weir_letter_free(weir_letter *self)
{
    weir_buffer_free(&self->text);
    weir_buffer_free(&self->recipients);
    weir_buffer_free(&self->scratch);
}
