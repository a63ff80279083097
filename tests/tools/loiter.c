/* loiter LIBRARY: exits while a thread holds storage of plugins/thread_local.so that starts 16
 * bytes into a page. tests/run says why that matters. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_THREADS = 1000 };

static char *(*storage)(void);
static sem_t looked;
static bool found;

static void *loiter(void *unused)
{
    found = (uintptr_t)storage() % 4096 == 16;
    sem_post(&looked);
    pause();
    return unused;
}

int main(int count, char **arguments)
{
    void *library = count == 2 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (!library || !(storage = dlsym(library, "thread_local_storage"))) {
        fputs("usage: loiter thread_local.so\n", stderr);
        return 2;
    }
    sem_init(&looked, 0, 0);
    for (int i = 0; i < MOST_THREADS && !found; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, loiter, NULL))
            return 1;
        sem_wait(&looked);
    }
    return 0;
}
