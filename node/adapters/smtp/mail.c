/* node/adapters/smtp/mail.c: sends each row as a mail, through libcurl, on one connection. */
#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "core/time.h"
#include "node/adapters/module.h"
#include "node/adapters/net.h"
#include "node/adapters/pace.h"
#include "node/adapters/smtp/letter.h"
#include "node/adapters/spelling.h"

enum { TLS_AUTO, TLS_STARTTLS, TLS_IMPLICIT, TLS_OFF };
enum { FIRST_LASTING_REPLY = 500, LOGIN_NEEDED = 530, LOGIN_REFUSED = 535 };

typedef struct {
    weir_letter_form form;
    const char *user, *password, *authority;
    int tls;
    int64_t rate, per_ns, timeout_ns;
} mail_settings;

static const weir_setting settings[] = {
    {.name = "from",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(mail_settings, form.from),
     .required = true,
     .help = "the sender's address"},
    {.name = "to",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(mail_settings, form.to),
     .required = true,
     .help = "addresses with commas between, each a template"},
    {.name = "subject",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(mail_settings, form.subject),
     .help = "a template; by default the query's name"},
    {.name = "body",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(mail_settings, form.body),
     .help = "a template; by default a line for each column"},
    {.name = "tls",
     .type = WEIR_SETTING_CHOICE,
     .offset = offsetof(mail_settings, tls),
     .choices = (const char *const[]){"auto", "starttls", "implicit", "off", NULL},
     .initial = "auto",
     .help = "`auto` is `implicit` on port 465, `off` on loopback with no user, else `starttls`"},
    {.name = "ca",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(mail_settings, authority),
     .help = "a file of certificates to trust in place of the system's"},
    {.name = "user",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(mail_settings, user),
     .help = "to log in as"},
    {.name = "password",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(mail_settings, password),
     .secret = true,
     .help = "that user's"},
    {.name = "rate",
     .type = WEIR_SETTING_INTEGER,
     .offset = offsetof(mail_settings, rate),
     .initial = "60",
     .help = "the most that are sent `per` period, or 0 for any number; more wait"},
    {.name = "per",
     .type = WEIR_SETTING_DURATION,
     .offset = offsetof(mail_settings, per_ns),
     .initial = "1 minute",
     .least = WEIR_MILLISECOND,
     .most = WEIR_DAY,
     .help = "that period"},
    {.name = "timeout",
     .type = WEIR_SETTING_DURATION,
     .offset = offsetof(mail_settings, timeout_ns),
     .initial = "1 minute",
     .least = WEIR_MILLISECOND,
     .help = "how long one mail may take"},
    {0},
};

typedef struct {
    weir_adapter_call *call;
    CURL *curl;
    char error[CURL_ERROR_SIZE];
    char refusal[256]; /* the server's last reply that was not a success */
    weir_letter letter;
    size_t uploaded;
    weir_pace pace;
} mailer;

static bool check_form(weir_adapter_call *call, const weir_destination *destination)
{
    weir_error err;
    if (weir_letter_check(&((const mail_settings *)call->settings)->form, destination, &err))
        return true;
    call->fail(call, "%s", err.message);
    return call->hint(call, "%s", err.hint);
}

static bool check(weir_adapter_call *call)
{
    return weir_net_parse(call, "25", &(weir_net_address){0}) && check_form(call, NULL);
}

static bool check_columns(const void *given, weir_heading heading, weir_error *err)
{
    return weir_letter_check(&((const mail_settings *)given)->form,
                             &(weir_destination){.heading = heading}, err);
}

WEIR_EXPORT weir_columns_check *const weir_module_check_columns = check_columns;

static bool is_loopback(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
    return strcmp(host, "::1") == 0 || strcasecmp(host, "localhost") == 0;
}

static int choose_tls(const mail_settings *given, const weir_net_address *address)
{
    if (given->tls != TLS_AUTO)
        return given->tls;
    if (strcmp(address->port, "465") == 0)
        return TLS_IMPLICIT;
    return is_loopback(address->host) && !given->user ? TLS_OFF : TLS_STARTTLS;
}

static size_t upload(char *space, size_t size, size_t count, void *context)
{
    mailer *self = context;
    size_t part = WEIR_MIN(size * count, self->letter.text.size - self->uploaded);
    memcpy(space, self->letter.text.bytes + self->uploaded, part);
    self->uploaded += part;
    return part;
}

static size_t hear(char *line, size_t size, size_t count, void *context)
{
    mailer *self = context;
    size_t kept = size * count;
    while (kept && (unsigned char)line[kept - 1] <= ' ')
        kept--;
    if (kept && (*line == '4' || *line == '5'))
        snprintf(self->refusal, sizeof self->refusal, "%.*s", (int)kept, line);
    return size * count;
}

static int watch(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    weir_adapter_call *call = ((mailer *)context)->call;
    return call->wait(call, -1, 0, 0) == WEIR_WAIT_INTERRUPTED;
}

static CURLcode perform(mailer *self)
{
    self->error[0] = self->refusal[0] = '\0';
    self->uploaded = 0;
    return curl_easy_perform(self->curl);
}

static long reply_of(const mailer *self)
{
    return strtol(self->refusal, NULL, 10);
}

static bool fail_with(mailer *self, CURLcode code)
{
    weir_adapter_call *call = self->call;
    long reply = reply_of(self);
    const char *why = reply                                           ? self->refusal
                      : *self->error && code != CURLE_COULDNT_CONNECT ? self->error
                                                                      : curl_easy_strerror(code);
    if (code == CURLE_USE_SSL_FAILED && (!reply || reply >= FIRST_LASTING_REPLY)) {
        call->fail(call, "the server does not offer STARTTLS");
        return call->hint(call, "to send in the clear, add tls=off");
    }
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
        call->fail(call, "could not trust the server: %s", why);
        return call->hint(call, "name its certificate, or that of its authority, with ca=FILE");
    }
    if (reply >= FIRST_LASTING_REPLY || (!reply && code == CURLE_LOGIN_DENIED))
        return call->fail(call, "the server refused: %s", why);
    return call->retry(call, "could not send: %s", why);
}

static void configure(mailer *self, const mail_settings *given, const weir_net_address *address)
{
    CURL *curl = self->curl;
    int tls = choose_tls(given, address);
    char *url = weir_format(address->bracketed ? "%s://[%s]:%s" : "%s://%s:%s",
                            tls == TLS_IMPLICIT ? "smtps" : "smtp", address->host, address->port);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USE_SSL,
                     (long)(tls == TLS_OFF ? CURLUSESSL_NONE : CURLUSESSL_ALL));
    if (given->authority) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, given->authority);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(curl, CURLOPT_USERNAME, given->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, given->user ? given->password : NULL);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(given->timeout_ns / WEIR_MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, self->error);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, given->form.from);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, upload);
    curl_easy_setopt(curl, CURLOPT_READDATA, self);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, hear);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, self);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, hear);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, self);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

/* It greets the server at once, so that a wrong password shows before the first alert is due. */
static bool open_mailer(weir_adapter_call *call, weir_drain *drain)
{
    mailer *self = call->state = weir_alloc(sizeof *self);
    const mail_settings *given = call->settings;
    self->call = call;
    /* The burst was spent before the failure, or a server that fails often would get no limit. */
    if (drain->destinations->sent)
        self->pace.paid_through = weir_steady_time() + given->per_ns;
    weir_net_address address;
    if (!weir_net_parse(call, "25", &address) || !check_form(call, drain->destinations))
        return false;
    if (!(self->curl = curl_easy_init()))
        return call->retry(call, "could not start libcurl");
    configure(self, given, &address);
    curl_easy_setopt(self->curl, CURLOPT_CUSTOMREQUEST, "NOOP");
    CURLcode code = perform(self);
    curl_easy_setopt(self->curl, CURLOPT_CUSTOMREQUEST, NULL);
    curl_easy_setopt(self->curl, CURLOPT_UPLOAD, 1L);
    return code == CURLE_OK || fail_with(self, code);
}

static void close_mailer(weir_adapter_call *call, weir_drain *drain)
{
    (void)drain;
    mailer *self = call->state;
    if (self->curl)
        curl_easy_cleanup(self->curl);
    weir_letter_free(&self->letter);
    free(self);
}

static CURLcode post(mailer *self)
{
    const weir_buffer *names = &self->letter.recipients;
    struct curl_slist *recipients = NULL;
    for (size_t at = 0; at < names->size; at += strlen(names->bytes + at) + 1)
        recipients = curl_slist_append(recipients, names->bytes + at);
    curl_easy_setopt(self->curl, CURLOPT_MAIL_RCPT, recipients);
    CURLcode code = perform(self);
    curl_easy_setopt(self->curl, CURLOPT_MAIL_RCPT, NULL);
    curl_slist_free_all(recipients);
    return code;
}

/* Whether the server refused this mail for good, and not the sender. */
static bool is_refused(const mailer *self, CURLcode code)
{
    long reply = reply_of(self);
    return reply >= FIRST_LASTING_REPLY && reply != LOGIN_NEEDED && reply != LOGIN_REFUSED &&
           code != CURLE_LOGIN_DENIED && code != CURLE_USE_SSL_FAILED;
}

static bool write_rows(weir_adapter_call *call, weir_drain *drain, size_t destination,
                       const weir_output_rows *rows)
{
    mailer *self = call->state;
    const mail_settings *given = call->settings;
    weir_destination *to = &drain->destinations[destination];
    for (size_t row = 0; row < rows->count; row++, to->sent++) {
        weir_error err;
        if (!weir_pace_wait(&self->pace, call, given->rate, given->per_ns))
            return false;
        if (weir_letter_write(&self->letter, &given->form, to, rows, row, &err)) {
            CURLcode code = post(self);
            if (code == CURLE_OK)
                continue;
            if (!is_refused(self, code))
                return fail_with(self, code);
            weir_fail(&err, "the server refused it: %s", self->refusal);
        }
        weir_output_reject(drain, destination, rows, row, err.message);
    }
    return true;
}

static bool commit(weir_adapter_call *call, weir_drain *drain, int64_t through)
{
    (void)call, (void)drain, (void)through;
    return true;
}

WEIR_OUTPUT_ADAPTER(smtp) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "smtp://HOST:PORT",
              .summary = "sends each row as a mail",
              .guarantee = WEIR_GUARANTEE_AT_LEAST_ONCE,
              .settings = settings,
              .settings_size = sizeof(mail_settings)},
    .check = check,
    .open = open_mailer,
    .write = write_rows,
    .commit = commit,
    .close = close_mailer,
};
