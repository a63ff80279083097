/* How long the leader takes to place 10,000 instances on 1,024 hosts, and to replace one host. The
 * times cover reading the registry and writing the transactions, but not etcd. */
#include <stdlib.h>

#include "core/system.h"
#include "core/time.h"
#include "tests/lib/stand_in.h"

enum { HOSTS = 1024, WORKERS = 2, GROUPS = 100, INSTANCES = 100 };

static void settle(stand_in *cluster, const char *what)
{
    weir_time start = weir_steady_time();
    size_t count = stand_in_settle(cluster, &(weir_candidate){"h0", "boot", false});
    printf("%-52s %5.0f ms, %zu transactions\n", what,
           (double)(weir_steady_time() - start) / WEIR_MILLISECOND, count);
}

int main(void)
{
    stand_in cluster = stand_in_new(HOSTS, WORKERS);
    for (int i = 0; i < GROUPS; i++) {
        char *name = weir_format("g%d", i);
        stand_in_deploy(&cluster, name, INSTANCES, NULL);
        free(name);
    }
    settle(&cluster, "10,000 instances on 1,024 hosts of 2 workers");
    stand_in_set(&cluster, WEIR_KEY_HOSTS, "h500", NULL);
    settle(&cluster, "after one host is lost");
    settle(&cluster, "with nothing to do");
    weir_registry_destroy(&cluster.registry);
    return 0;
}
