/* An input adapter: publishes this machine's load average ten times a second.
 *
 *     load_average BROKERS GROUP.STREAM COUNT
 *
 * for REGISTER STREAM loads (host VARCHAR, load DOUBLE, ts TIMESTAMP) WITH (time = ts);
 * $WEIR_KEYS names the folder of keys, if the cluster has them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <weir.h>

static bool has_our_columns(weir_heading heading)
{
    return heading.count == 3 && heading.attributes[0].kind == WEIR_KIND_VARCHAR &&
           heading.attributes[1].kind == WEIR_KIND_DOUBLE &&
           heading.attributes[2].kind == WEIR_KIND_TIMESTAMP;
}

static bool publish(weir_publisher *publisher, long count, weir_failure *failure)
{
    if (!has_our_columns(weir_publisher_heading(publisher))) {
        *failure = (weir_failure){.message = "the columns are not VARCHAR, DOUBLE, TIMESTAMP"};
        return false;
    }
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    for (; count > 0; count--) {
        struct timespec now;
        timespec_get(&now, TIME_UTC);
        weir_datum tuple[3] = {{.string = {host, strlen(host)}},
                               {.real = 0},
                               {.integer = now.tv_sec * INT64_C(1000000000) + now.tv_nsec}};
        tuple[1].null = getloadavg(&tuple[1].real, 1) != 1;
        /* The heartbeat closes this tuple's instant now, and not when the next one comes. */
        if (!weir_publisher_send(publisher, tuple, 1, failure) ||
            !weir_publisher_heartbeat(publisher, tuple[2].integer, failure))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: load_average BROKERS GROUP.STREAM COUNT\n", stderr);
        return 2;
    }
    weir_failure failure;
    weir_client_options options = {.brokers = argv[1], .keys = getenv("WEIR_KEYS")};
    weir_client *client = weir_client_open(&options, &failure);
    weir_publisher *publisher = client ? weir_publisher_open(client, argv[2], &failure) : NULL;
    bool ok = publisher && publish(publisher, strtol(argv[3], NULL, 10), &failure);
    ok = weir_publisher_close(&publisher, ok ? &failure : NULL) && ok;
    weir_client_close(&client);
    if (!ok)
        fprintf(stderr, "load_average: %s\n", failure.message);
    return !ok;
}
