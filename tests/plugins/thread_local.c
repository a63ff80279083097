/* A library with thread-local storage, as several of those that weir loads have. */

char *thread_local_storage(void);

char *thread_local_storage(void)
{
    static _Thread_local char storage[16];
    return storage;
}
