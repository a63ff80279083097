/* coordination/thread.h: helper threads, and how they and their owners wake each other. */
#pragma once
#include <pthread.h>
#include <stdbool.h>

/* The thread takes no signals. */
pthread_t weir_thread_start(void *(*run)(void *), void *context);

/* A bell is a descriptor that is readable from when it is rung until it is silenced. */
int weir_bell_new(void);
void weir_bell_ring(int bell);
/* Returns whether it was ringing. */
bool weir_bell_silence(int bell);
