/* node/adapters/snmp/trap.c: sends each row as a trap, through Net-SNMP's single-session calls. The
 * library is never initialised as a whole, so it reads no MIB or configuration and stores nothing.
 */
#include <net-snmp/net-snmp-config.h>
/* The configuration comes first. */
#include <net-snmp/net-snmp-includes.h>
#include <pthread.h>

#include "core/text.h"
#include "core/time.h"
#include "node/adapters/net.h"
#include "node/adapters/pace.h"
#include "node/adapters/spelling.h"

enum { VERSION_1, VERSION_2C };
enum { LONGEST_PREFIX = MAX_OID_LEN - 2, MOST_TRAP_BYTES = 60000, INFORM_TIMEOUT_US = 1000 * 1000 };

typedef struct {
    int version;
    const char *community, *enterprise;
    int64_t trap, rate, per_ns;
    bool inform;
} snmp_settings;

static const weir_setting settings[] = {
    {.name = "version",
     .type = WEIR_SETTING_CHOICE,
     .offset = offsetof(snmp_settings, version),
     .choices = (const char *const[]){"1", "2c", NULL},
     .initial = "2c",
     .help = "of SNMP"},
    {.name = "community",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(snmp_settings, community),
     .initial = "public",
     .secret = true,
     .help = "the name that the receiver expects"},
    {.name = "oid",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(snmp_settings, enterprise),
     .initial = "1.3.6.1.4.1.8072.9999.9999",
     .help = "the enterprise; the trap is OID.0.TRAP, and column N is OID.1.N"},
    {.name = "trap",
     .type = WEIR_SETTING_INTEGER,
     .offset = offsetof(snmp_settings, trap),
     .initial = "1",
     .most = INT32_MAX,
     .help = "the specific trap's number"},
    {.name = "inform",
     .type = WEIR_SETTING_FLAG,
     .offset = offsetof(snmp_settings, inform),
     .initial = "false",
     .help = "send informs, and repeat each until it is acknowledged; v2c only"},
    {.name = "rate",
     .type = WEIR_SETTING_INTEGER,
     .offset = offsetof(snmp_settings, rate),
     .initial = "1000",
     .help = "the most that are sent `per` period, or 0 for any number; more wait"},
    {.name = "per",
     .type = WEIR_SETTING_DURATION,
     .offset = offsetof(snmp_settings, per_ns),
     .initial = "1 second",
     .least = WEIR_MILLISECOND,
     .most = WEIR_DAY,
     .help = "that period"},
    {0},
};

typedef struct {
    oid parts[MAX_OID_LEN];
    size_t count;
} object_name;

typedef struct {
    void *session;
    object_name enterprise;
    weir_time opened;
    weir_pace pace;
    weir_buffer text;
} sender;

/* The library has state of its own in opening and closing sessions, and in numbering requests. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static bool parse_oid(weir_adapter_call *call, object_name *out)
{
    const char *text = ((const snmp_settings *)call->settings)->enterprise;
    char *at = (char *)text + (*text == '.');
    bool valid = true;
    for (out->count = 0; valid && *at; at += *at == '.' && at[1]) {
        valid = weir_is_digit(*at) && out->count < LONGEST_PREFIX &&
                (out->parts[out->count++] = strtoul(at, &at, 10)) <= UINT32_MAX;
    }
    if (valid && out->count >= 2 && out->parts[0] <= 2 &&
        (out->parts[0] == 2 || out->parts[1] < 40))
        return true;
    call->fail(call, "oid: \"%s\" is not an object identifier", text);
    return call->hint(call, "write it in numbers, like 1.3.6.1.4.1.8072.9999.9999");
}

static bool check(weir_adapter_call *call)
{
    const snmp_settings *given = call->settings;
    if (given->inform && given->version == VERSION_1)
        return call->fail(call, "SNMP version 1 has no informs");
    return weir_net_parse(call, "162", &(weir_net_address){0}) &&
           parse_oid(call, &(object_name){0});
}

static bool open_sender(weir_adapter_call *call, weir_drain *drain)
{
    (void)drain;
    sender *self = call->state = weir_alloc(sizeof *self);
    const snmp_settings *given = call->settings;
    weir_net_address address;
    if (!weir_net_parse(call, "162", &address) || !parse_oid(call, &self->enterprise))
        return false;
    char peer[sizeof address + 16];
    snprintf(peer, sizeof peer, address.bracketed ? "udp6:[%s]:%s" : "udp:%s:%s", address.host,
             address.port);
    netsnmp_session wanted;
    pthread_mutex_lock(&library_lock);
    if (!get_logh_head())
        netsnmp_register_loghandler(NETSNMP_LOGHANDLER_NONE, LOG_DEBUG);
    snmp_sess_init(&wanted);
    wanted.version = given->version == VERSION_1 ? SNMP_VERSION_1 : SNMP_VERSION_2c;
    wanted.peername = peer;
    wanted.community = (u_char *)given->community;
    wanted.community_len = strlen(given->community);
    wanted.timeout = INFORM_TIMEOUT_US;
    wanted.retries = 0;
    self->session = snmp_sess_open(&wanted);
    pthread_mutex_unlock(&library_lock);
    self->opened = weir_steady_time();
    return self->session || call->retry(call, "could not find or reach \"%s\"", address.host);
}

static void close_sender(weir_adapter_call *call, weir_drain *drain)
{
    (void)drain;
    sender *self = call->state;
    pthread_mutex_lock(&library_lock);
    if (self->session)
        snmp_sess_close(self->session);
    pthread_mutex_unlock(&library_lock);
    weir_buffer_free(&self->text);
    free(self);
}

static object_name under(object_name name, oid branch, oid leaf)
{
    name.parts[name.count++] = branch;
    name.parts[name.count++] = leaf;
    return name;
}

static netsnmp_pdu *start_trap(const sender *self, const snmp_settings *given)
{
    static const oid up_time[] = {1, 3, 6, 1, 2, 1, 1, 3, 0};
    static const oid trap_name[] = {1, 3, 6, 1, 6, 3, 1, 1, 4, 1, 0};
    u_long ticks = (uint32_t)((weir_steady_time() - self->opened) / (10 * WEIR_MILLISECOND));
    pthread_mutex_lock(&library_lock);
    netsnmp_pdu *trap = snmp_pdu_create(given->version == VERSION_1 ? SNMP_MSG_TRAP
                                        : given->inform             ? SNMP_MSG_INFORM
                                                                    : SNMP_MSG_TRAP2);
    pthread_mutex_unlock(&library_lock);
    if (given->version == VERSION_1) {
        trap->enterprise = snmp_duplicate_objid(self->enterprise.parts, self->enterprise.count);
        trap->enterprise_length = self->enterprise.count;
        trap->trap_type = SNMP_TRAP_ENTERPRISESPECIFIC;
        trap->specific_type = given->trap;
        trap->time = ticks;
        return trap;
    }
    object_name name = under(self->enterprise, 0, (oid)given->trap);
    snmp_pdu_add_variable(trap, up_time, WEIR_LENGTH(up_time), ASN_TIMETICKS, &ticks, sizeof ticks);
    snmp_pdu_add_variable(trap, trap_name, WEIR_LENGTH(trap_name), ASN_OBJECT_ID, name.parts,
                          name.count * sizeof(oid));
    return trap;
}

/* SNMP's integers have 32 bits, so any wider number goes as text. Returns the most bytes it takes.
 */
static size_t add_value(sender *self, netsnmp_pdu *trap, weir_heading heading,
                        const weir_output_rows *rows, size_t column, size_t row)
{
    enum { MOST_BYTES_A_PART = 5, MOST_FRAMING_BYTES = 16 };
    object_name name = under(self->enterprise, 1, column + 1);
    self->text.size = 0;
    if (weir_output_is_null(rows, column, row)) {
        snmp_pdu_add_variable(trap, name.parts, name.count, ASN_NULL, NULL, 0);
    } else if (heading.attributes[column].kind <= WEIR_KIND_INT) {
        long number = rows->columns[column].integers[row];
        snmp_pdu_add_variable(trap, name.parts, name.count, ASN_INTEGER, &number, sizeof number);
    } else {
        weir_output_spell(heading, rows, column, row, &self->text);
        snmp_pdu_add_variable(trap, name.parts, name.count, ASN_OCTET_STR,
                              weir_buffer_string(&self->text), self->text.size);
    }
    return self->text.size + name.count * MOST_BYTES_A_PART + MOST_FRAMING_BYTES;
}

/* Takes the trap. */
static bool send_trap(weir_adapter_call *call, netsnmp_pdu *trap)
{
    sender *self = call->state;
    if (((const snmp_settings *)call->settings)->inform) {
        netsnmp_pdu *answer = NULL;
        int status = snmp_sess_synch_response(self->session, trap, &answer);
        if (answer)
            snmp_free_pdu(answer);
        return status == STAT_SUCCESS || call->retry(call, "an inform was not acknowledged");
    }
    if (snmp_sess_send(self->session, trap))
        return true;
    snmp_free_pdu(trap);
    return call->retry(call, "could not send a trap: %s",
                       strerror(snmp_sess_session(self->session)->s_errno));
}

static bool write_rows(weir_adapter_call *call, weir_drain *drain, size_t destination,
                       const weir_output_rows *rows)
{
    sender *self = call->state;
    const snmp_settings *given = call->settings;
    weir_destination *to = &drain->destinations[destination];
    for (size_t row = 0; row < rows->count; row++, to->sent++) {
        if (!weir_pace_wait(&self->pace, call, given->rate, given->per_ns))
            return false;
        netsnmp_pdu *trap = start_trap(self, given);
        size_t bytes = 0;
        for (size_t c = 0; c < to->heading.count; c++)
            bytes += add_value(self, trap, to->heading, rows, c, row);
        if (bytes > MOST_TRAP_BYTES) {
            snmp_free_pdu(trap);
            weir_output_reject(drain, destination, rows, row, "the row is too large for a trap");
        } else if (!send_trap(call, trap)) {
            return false;
        }
    }
    return true;
}

static bool commit(weir_adapter_call *call, weir_drain *drain, int64_t through)
{
    (void)call, (void)drain, (void)through;
    return true;
}

WEIR_OUTPUT_ADAPTER(snmp) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "snmp://HOST:PORT",
              .summary = "sends each row as a trap, whose loss only inform=true would notice",
              .guarantee = WEIR_GUARANTEE_AT_LEAST_ONCE,
              .settings = settings,
              .settings_size = sizeof(snmp_settings)},
    .check = check,
    .open = open_sender,
    .write = write_rows,
    .commit = commit,
    .close = close_sender,
};
